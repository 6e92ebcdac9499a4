import { allocateBytes, concat, tagOf } from '../base/bytes.js';
import { checkInteger, invalid, overLimit } from '../base/errors.js';
import { checkJobOptions, type JobOptions, type Source } from '../base/options.js';
import { StreamReader } from '../container/stream-reader.js';
import { CACHE_OPTIONS, type CacheOptions, checkCacheOptions } from '../fetch/cache-options.js';
import { throughCache } from '../fetch/through-cache.js';
import { type Input, toInput } from '../io/input.js';
import { startedOverUntilFirst, streamFrom } from '../io/streams.js';
import { startOverIfChanged } from '../io/trouble.js';

export interface DecompressStreamOptions extends JobOptions, CacheOptions {
  /** For an update: the .tpz that it was made from; or a list of a whole .tpz and the updates since. */
  base?: Source | readonly Source[];
}

export interface DecompressOptions extends DecompressStreamOptions {
  /** A larger result is refused with `LIMIT`. */
  maxOutputBytes?: number;
  /** A buffer to restore into. The result is a view of it. After a failure, its content is unspecified. */
  into?: Uint8Array;
}

// The largest typed array of Node 20. Browsers stop near half of it, which allocation finds out.
const LARGEST_BUFFER = 2 ** 32;
const USE_THE_STREAM = 'use decompressStream';

/** Restores a .tpz into one buffer. */
export async function decompress(
  source: Source,
  options: DecompressOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  checkJobOptions(options, [...CACHE_OPTIONS, 'base', 'maxOutputBytes', 'into']);
  checkCacheOptions(options);
  const { maxOutputBytes = Infinity, into } = options;
  if (maxOutputBytes !== Infinity) checkInteger('maxOutputBytes', maxOutputBytes, 0);
  if (into !== undefined && tagOf(into) !== 'Uint8Array')
    throw invalid(`into must be a Uint8Array, not ${tagOf(into)}`);
  const input = await throughCache(toInput(source), options);
  return startOverIfChanged(() => restoreWhole(input, options));
}

async function restoreWhole(
  input: Input,
  options: DecompressOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const { maxOutputBytes = Infinity, into } = options;
  const checkSize = (size: number) => {
    if (size > maxOutputBytes)
      throw overLimit(`the original has ${size} bytes or more, over maxOutputBytes`);
    if (into && size > into.length)
      throw overLimit(`the original has ${size} bytes or more, and into has ${into.length}`);
    if (size > LARGEST_BUFFER)
      throw overLimit(`${size} bytes do not fit in one buffer: ${USE_THE_STREAM}`);
  };
  const reader = await StreamReader.open(input, options);
  try {
    const { length } = reader.header;
    checkSize(length ?? 0);
    const chunks: Uint8Array[] = [];
    let whole = into as Uint8Array<ArrayBuffer> | undefined;
    let end = 0;
    const placeFor = (offset: number, size: number) => {
      checkSize(offset + size);
      return whole?.subarray(offset, offset + size);
    };
    for await (const { offset, bytes } of reader.restore({ placeFor })) {
      end = offset + bytes.length;
      // Only now, with a verified frame in hand, is the header believed.
      if (length !== undefined) whole ??= allocateBytes(length, USE_THE_STREAM);
      if (!whole) chunks.push(bytes);
      else if (bytes.buffer !== whole.buffer) whole.set(bytes, offset);
    }
    return whole?.subarray(0, end) ?? concat(chunks, USE_THE_STREAM);
  } finally {
    await reader.close();
  }
}

/** Restores a .tpz as it arrives, and only as fast as the result is read. */
export function decompressStream(
  source: Source,
  options: DecompressStreamOptions = {},
): ReadableStream<Uint8Array> {
  checkJobOptions(options, [...CACHE_OPTIONS, 'base']);
  checkCacheOptions(options);
  const from = toInput(source);
  return streamFrom(async function* (signal) {
    const job = { ...options, signal };
    const input = await throughCache(from, job);
    yield* startedOverUntilFirst(async function* () {
      for await (const { bytes } of (await StreamReader.open(input, job)).restore()) yield bytes;
    });
  }, options.signal);
}
