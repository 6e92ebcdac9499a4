// What a task runs on: texts, sounds or pictures.

import { invalid, messageOf } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { scaledBy, sumsOf } from '../../engine/lines.js';

export type InputKind = 'text' | 'sound' | 'picture';

const ENDINGS = { sound: /\.wav$/i, picture: /\.(png|jpe?g|webp|gif|tiff?|avif)$/i };
const NAMES = {
  text: 'a .txt with one text on each line',
  sound: 'a folder of .wav files',
  picture: 'a folder of pictures',
};

export const noInputsIn = (place: string, kind: InputKind) =>
  invalid(`this task takes ${NAMES[kind]}, and ${place} holds none`);

/** Of the names of the files in `place`, those of the kind, in order. */
export function inputsAmong(
  names: string[],
  place: string,
  kind: 'sound' | 'picture',
  { onWarning }: JobOptions,
): string[] {
  const found = names.filter((name) => ENDINGS[kind].test(name)).sort();
  const others = names.filter((name) => !ENDINGS[kind].test(name)).sort();
  if (found.length === 0) throw noInputsIn(place, kind);
  if (others.length > 0)
    onWarning?.({
      code: 'SKIPPED',
      message: `skipped ${others[0]}${others.length > 1 ? ` and ${others.length - 1} more` : ''}: this task takes ${NAMES[kind]}`,
    });
  return found;
}

/** In one channel, between −1 and 1. */
export async function soundIn(
  bytes: Uint8Array,
  name: string,
  rate: number,
): Promise<Float32Array> {
  const { WaveFile } = await import('wavefile');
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
    throw invalid(`${name} is no .wav file that can be read: ${messageOf(error)}`);
  }
}
