import { allocateBytes, concat } from '../base/bytes.js';
import { checkInteger, overLimit } from '../base/errors.js';
import { checkJobOptions, type JobOptions, type Source } from '../base/options.js';
import { StreamReader } from '../container/stream-reader.js';
import { type Input, toInput } from '../io/input.js';
import { startedOverUntilFirst, streamFrom } from '../io/streams.js';
import { startOverIfChanged } from '../io/trouble.js';

export interface DecompressOptions extends JobOptions {
  /** A larger result is refused with `LIMIT`. */
  maxOutputBytes?: number;
}

// The largest typed array of Node 20. Browsers stop near half of it, which allocation finds out.
const LARGEST_BUFFER = 2 ** 32;
const USE_THE_STREAM = 'use decompressStream';

/** Restores a .tpz into one buffer. */
export async function decompress(
  input: Source,
  options: DecompressOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  checkJobOptions(options);
  const from = toInput(input);
  return startOverIfChanged(() => restoreWhole(from, options));
}

async function restoreWhole(
  input: Input,
  options: DecompressOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const { maxOutputBytes = Infinity } = options;
  if (maxOutputBytes !== Infinity) checkInteger('maxOutputBytes', maxOutputBytes, 0);
  const checkSize = (size: number) => {
    if (size > maxOutputBytes)
      throw overLimit(`the original has ${size} bytes or more, over maxOutputBytes`);
    if (size > LARGEST_BUFFER)
      throw overLimit(`${size} bytes do not fit in one buffer: ${USE_THE_STREAM}`);
  };
  const reader = await StreamReader.open(input, options);
  try {
    const { length } = reader.header;
    checkSize(length ?? 0);
    const chunks: Uint8Array[] = [];
    let whole: Uint8Array<ArrayBuffer> | undefined;
    const placeFor = (offset: number, size: number) => whole?.subarray(offset, offset + size);
    for await (const { offset, bytes } of reader.restore({ placeFor })) {
      if (length === undefined) {
        checkSize(offset + bytes.length);
        chunks.push(bytes);
        continue;
      }
      // Only now, with a verified frame in hand, is the header believed.
      whole ??= allocateBytes(length, USE_THE_STREAM);
      if (bytes.buffer !== whole.buffer) whole.set(bytes, offset);
    }
    return whole ?? concat(chunks, USE_THE_STREAM);
  } finally {
    await reader.close();
  }
}

/** Restores a .tpz as it arrives, and only as fast as the result is read. */
export function decompressStream(
  input: Source,
  options: JobOptions = {},
): ReadableStream<Uint8Array> {
  checkJobOptions(options);
  const from = toInput(input);
  async function* original(signal: AbortSignal) {
    const reader = await StreamReader.open(from, { ...options, signal });
    for await (const { bytes } of reader.restore()) yield bytes;
  }
  return streamFrom((signal) => startedOverUntilFirst(() => original(signal)), options.signal);
}
