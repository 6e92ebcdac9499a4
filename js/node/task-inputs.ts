// What a task runs on: the lines of a text file, or a folder of sounds or pictures.

import { join } from 'node:path';
import { invalid, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { scaledBy, sumsOf } from '../engine/lines.js';
import { readWholeFile } from './file-input.js';
import { filesIn, isFolder } from './model-paths.js';
import { linesOf } from './text-files.js';

export type InputKind = 'text' | 'sound' | 'picture';

const ENDINGS = { sound: /\.wav$/i, picture: /\.(png|jpe?g|webp|gif|tiff?|avif)$/i };
const NAMES = {
  text: 'a .txt with one text on each line',
  sound: 'a folder of .wav files',
  picture: 'a folder of pictures',
};

/** Texts, or the paths of files. */
export async function taskInputsAt(
  path: string,
  kind: InputKind,
  { onWarning }: JobOptions,
): Promise<string[]> {
  const found: string[] = [];
  if (kind === 'text' && !isFolder(path) && /\.txt$/i.test(path))
    for await (const [line] of linesOf(path)) found.push(line);
  if (kind !== 'text' && isFolder(path)) {
    const names = [...filesIn(path, '', [], { onWarning })].sort();
    found.push(...names.filter((name) => ENDINGS[kind].test(name)).map((name) => join(path, name)));
    const others = names.filter((name) => !ENDINGS[kind].test(name));
    if (others.length > 0 && found.length > 0)
      onWarning?.({
        code: 'SKIPPED',
        message: `skipped ${others[0]}${others.length > 1 ? ` and ${others.length - 1} more` : ''}: this task takes ${NAMES[kind]}`,
      });
  }
  if (found.length === 0) throw invalid(`this task takes ${NAMES[kind]}, and ${path} holds none`);
  return found;
}

/** In one channel, between −1 and 1. */
export async function readSound(path: string, rate: number): Promise<Float32Array> {
  const { WaveFile } = await import('wavefile');
  const bytes = await readWholeFile(path);
  try {
    const wave = new WaveFile(bytes);
    if (wave.bitDepth === '8a') wave.fromALaw();
    if (wave.bitDepth === '8m') wave.fromMuLaw();
    // Converting to floats here would take ten times as long.
    if (wave.bitDepth !== '16') wave.toBitDepth('16');
    if ((wave.fmt as { sampleRate: number }).sampleRate !== rate) wave.toSampleRate(rate);
    const channels = [wave.getSamples(false, Float32Array)].flat() as unknown as Float32Array[];
    return scaledBy(
      channels.reduce((mix, channel) => sumsOf(mix, channel)),
      1 / (2 ** 15 * channels.length),
    );
  } catch (error) {
    throw invalid(`${path} is no .wav file that can be read: ${messageOf(error)}`);
  }
}
