import { concat } from '../base/bytes.js';
import { checkJobOptions, type Files, type Source } from '../base/options.js';
import { encodeInMemory } from '../encoder/encode-in-memory.js';
import { encodeModel } from '../encoder/encode-model.js';
import { COMPRESS_OPTIONS, type CompressOptions } from '../encoder/options.js';
import { START_OVER } from '../encoder/passes.js';
import { toInput } from '../io/input.js';
import { streamFrom } from '../io/streams.js';
import { isFiles } from '../model/inputs.js';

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
  checkJobOptions(options, [...COMPRESS_OPTIONS, 'whole']);
  const { info, ...chunks } = await encodeInMemory(input, options);
  const updated = new Set(options.whole ? [] : info.updates?.map(({ path }) => path));
  const whole = (path: string) =>
    concat(
      (updated.has(path) ? chunks.updates : chunks.whole).get(path)?.splice(0) ?? [],
      'use compressStream',
    );
  return isFiles(input)
    ? Object.fromEntries(Object.keys(input).map((path) => [path, whole(path)]))
    : whole('');
}

/** Makes a .tpz only as fast as it is read. */
export function compressStream(
  input: Source,
  options: CompressOptions = {},
): ReadableStream<Uint8Array> {
  checkJobOptions(options, [...COMPRESS_OPTIONS, 'whole']);
  const inputs = new Map([['', toInput(input)]]);
  return streamFrom(async function* (signal) {
    const job = { ...options, signal, split: undefined, streaming: true };
    const wantsUpdate = options.base !== undefined && !options.whole;
    for await (const chunk of encodeModel(inputs, job))
      if (chunk !== START_OVER && (chunk.from !== undefined) === wantsUpdate) yield chunk.bytes;
  }, options.signal);
}
