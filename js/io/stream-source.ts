import { concat, countLeading, EMPTY, free, MIB } from '../base/bytes.js';
import { ioError, overLimit } from '../base/errors.js';
import { bodyReaderOf, type ChunkReader, checkChunk } from './chunk-reader.js';
import { abortable } from './platform.js';
import type { ByteSource } from './reader.js';

/** The most that is held of a source that can be read only once. */
const BUFFER_LIMIT = 2048 * MIB;
const READ_AHEAD = 128 * MIB;

/** A stream, which can be read by position because chunks are kept until they are discarded. */
export class StreamSource implements ByteSource {
  size: number | undefined;
  readonly #reader: ChunkReader;
  readonly #signal: AbortSignal | undefined;
  #chunks: { start: number; bytes: Uint8Array }[] = [];
  #end = 0;
  #keptFrom = 0;
  #filling: Promise<void> | undefined;

  constructor(from: ChunkReader | Response, signal?: AbortSignal) {
    this.#reader = 'read' in from ? from : bodyReaderOf(from);
    this.#signal = signal;
  }

  async read(offset: number, length: number, enough = length): Promise<Uint8Array> {
    const end = offset + length;
    while (this.size === undefined && this.#end < offset + enough) {
      this.#filling ??= this.#pull();
      await this.#filling;
    }
    const views = this.#chunks
      .slice(
        this.#chunksBefore(offset),
        countLeading(this.#chunks, ({ start }) => start < end),
      )
      .map(({ start, bytes }) => bytes.subarray(Math.max(0, offset - start), end - start));
    return views.length > 1 || this.#reader.ownsChunks ? concat(views) : (views[0] ?? EMPTY);
  }

  /**
   * Lets a download go on unasked. TF.js reads no body until every shard has answered, and a
   * browser opens only six connections to a host. A failure comes up again at the next read.
   */
  readAhead(): void {
    this.read(READ_AHEAD, 0).catch(() => {});
  }

  async findMore(): Promise<boolean> {
    const found = await this.#fromReader(this.#reader.findMore?.() ?? Promise.resolve(false));
    if (found) this.size = undefined;
    return found;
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
    const { value } = await this.#fromReader(this.#reader.read());
    if (value === undefined) {
      this.size = this.#end;
    } else {
      const bytes = checkChunk(value);
      if (this.#end + bytes.length > this.#keptFrom) this.#chunks.push({ start: this.#end, bytes });
      this.#end += bytes.length;
    }
    this.#filling = undefined;
  }

  #fromReader<T>(pending: Promise<T>): Promise<T> {
    const named = pending.catch((cause) => Promise.reject(ioError('the input broke off', cause)));
    return abortable(named, this.#signal).catch((error) => {
      this.#reader.cancel().catch(() => {});
      throw error;
    });
  }
}
