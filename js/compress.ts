import { type CompressOptions, encodeModel } from './encode-model.js';
import { concat } from './io/bytes.js';
import { toInput } from './io/input.js';
import { streamFrom } from './io/streams.js';
import { inputsOf, isFiles, startOverIfPossible } from './model/inputs.js';
import { checkJobOptions, type Files, type Source } from './options.js';

/** Makes a .tpz of a model file, or of any other file. */
export function compress(
  input: Source,
  options?: CompressOptions,
): Promise<Uint8Array<ArrayBuffer>>;
/** Makes a .tpz of each file, under the same key. They share one budget, and each decodes alone. */
export function compress(
  input: Files<Source>,
  options?: CompressOptions,
): Promise<Files<Uint8Array<ArrayBuffer>>>;
export async function compress(
  input: Source | Files<Source>,
  options: CompressOptions = {},
): Promise<Uint8Array | Files<Uint8Array>> {
  checkJobOptions(options);
  const inputs = inputsOf(input);
  const chunks = await startOverIfPossible(inputs, async () => {
    const byPath = new Map([...inputs.keys()].map((path) => [path, [] as Uint8Array[]]));
    for await (const { path, bytes } of encodeModel(inputs, { ...options, split: undefined }))
      byPath.get(path)?.push(bytes);
    return byPath;
  });
  const whole = (path: string) => concat(chunks.get(path)?.splice(0) ?? [], 'use compressStream');
  return isFiles(input)
    ? Object.fromEntries(Object.keys(input).map((path) => [path, whole(path)]))
    : whole('');
}

/** Makes a .tpz only as fast as it is read. */
export function compressStream(
  input: Source,
  options: CompressOptions = {},
): ReadableStream<Uint8Array> {
  checkJobOptions(options);
  const inputs = new Map([['', toInput(input)]]);
  return streamFrom(async function* (signal) {
    for await (const { bytes } of encodeModel(inputs, {
      ...options,
      signal,
      split: undefined,
      streaming: true,
    }))
      yield bytes;
  }, options.signal);
}
