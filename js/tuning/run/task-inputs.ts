// What a task runs on: texts, sounds or pictures.

import { invalid, messageOf } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { scaledBy, sumsOf } from '../../engine/lines.js';

import { isFinderFile } from './samples.js';

export type InputKind = 'text' | 'sound' | 'picture';

const ENDINGS = { sound: /\.wav$/i, picture: /\.(png|jpe?g|webp|gif|tiff?|avif)$/i };
const NAMES = {
  text: 'a .txt, .csv or .tsv with one text on each line',
  sound: 'a folder of .wav files',
  picture: 'a folder of pictures',
};

export const noInputsIn = (place: string, kind: InputKind) =>
  invalid(`this task takes ${NAMES[kind]}, and ${place} holds none`);

/** Of the names of the files in `place`, those of the kind, in order. */
export function inputsAmong(
  all: string[],
  place: string,
  kind: 'sound' | 'picture',
  { onWarning }: JobOptions,
): string[] {
  const names = all.filter((name) => !isFinderFile(name));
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

/** As transformers.js reads it in a page: the first channel, or the mix of two at their joint power. */
export async function soundIn(bytes: Uint8Array, rate: number): Promise<Float32Array> {
  const [{ default: decode }, { WaveFile }] = await Promise.all([
    import('@audio/decode-wav'),
    import('wavefile'),
  ]);
  let decoded: ReturnType<typeof decode>;
  try {
    decoded = decode(bytes);
  } catch (error) {
    throw invalid(`it is no .wav file that can be read: ${messageOf(error)}`);
  }
  const {
    channelData: [first, second, third],
    sampleRate,
  } = decoded;
  if (!first?.length) throw invalid('it holds no sound');
  const mono = second && !third ? scaledBy(sumsOf(first, second), Math.SQRT1_2) : first;
  if (sampleRate === rate) return mono;
  const wave = new WaveFile();
  wave.fromScratch(1, sampleRate, '32f', mono);
  wave.toSampleRate(rate);
  return wave.getSamples(false, Float32Array) as unknown as Float32Array;
}
