import { invalid, ioError, overLimit } from '../errors.js';
import { bytesOf, concat, countLeading, EMPTY, free, MIB } from './bytes.js';
import { bodyReaderOf, type ChunkReader, readerOf } from './chunk-reader.js';
import { abortable } from './platform.js';
import type { ByteSource } from './reader.js';

/** The most that is held of a source that can be read only once. */
const BUFFER_LIMIT = 2048 * MIB;

/** A stream, which can be read by position because chunks are kept until they are discarded. */
export class StreamSource implements ByteSource {
  size: number | undefined;
  readonly #reader: ChunkReader;
  readonly #signal: AbortSignal | undefined;
  #chunks: { start: number; bytes: Uint8Array }[] = [];
  #end: number;
  #keptFrom: number;
  #filling: Promise<void> | undefined;

  /** `start` is the position of the stream's first byte. */
  constructor(from: ReadableStream<Uint8Array> | Response, signal?: AbortSignal, start = 0) {
    this.#reader = 'getReader' in from ? readerOf(from) : bodyReaderOf(from);
    this.#signal = signal;
    this.#end = start;
    this.#keptFrom = start;
  }

  async read(offset: number, length: number, enough = length): Promise<Uint8Array> {
    const end = offset + length;
    while (this.size === undefined && this.#end < offset + enough) {
      this.#filling ??= this.#pull();
      await this.#filling;
    }
    const parts = this.#chunks
      .slice(
        this.#chunksBefore(offset),
        countLeading(this.#chunks, ({ start }) => start < end),
      )
      .map(({ start, bytes }) => bytes.subarray(Math.max(0, offset - start), end - start));
    return parts.length > 1 || this.#reader.ownsChunks ? concat(parts) : (parts[0] ?? EMPTY);
  }

  discardBefore(offset: number): void {
    this.#keptFrom = offset;
    for (const { bytes } of this.#chunks.splice(0, this.#chunksBefore(offset))) this.release(bytes);
  }

  release(bytes: Uint8Array): void {
    if (this.#reader.ownsChunks) free(bytes);
  }

  async close(): Promise<void> {
    this.#chunks = [];
    this.#reader.cancel().catch(() => {});
  }

  #chunksBefore(offset: number): number {
    return countLeading(this.#chunks, ({ start, bytes }) => start + bytes.length <= offset);
  }

  async #pull(): Promise<void> {
    if (this.#end - this.#keptFrom > BUFFER_LIMIT) {
      throw overLimit(
        'this job must see its input twice, and holds at most 2 GiB of a stream: pass a Blob or a file',
      );
    }
    const { value } = await abortable(
      this.#reader.read().catch((cause) => Promise.reject(ioError('the input broke off', cause))),
      this.#signal,
    );
    if (value === undefined) {
      this.size = this.#end;
    } else {
      if (!ArrayBuffer.isView(value))
        throw invalid('the input stream must yield Uint8Array chunks');
      if (this.#end + value.byteLength > this.#keptFrom)
        this.#chunks.push({ start: this.#end, bytes: bytesOf(value) });
      this.#end += value.byteLength;
    }
    this.#filling = undefined;
  }
}
