import { invalid, ioError, overLimit } from '../errors.js';
import { bytesOf, concat, countLeading, EMPTY, MIB } from './bytes.js';
import { abortable } from './platform.js';

/** Bytes by position. What `read` returns may be a view of the source, and must not be changed. */
export interface ByteSource {
  /** Undefined while the end of a stream has not been seen. */
  readonly size: number | undefined;
  /** Returns less than `length` only at the end, or where a stream has `enough` and would have to wait. */
  read(offset: number, length: number, enough?: number): Promise<Uint8Array>;
  /** A promise not to read before `offset` again. */
  discardBefore?(offset: number): void;
  close?(): Promise<void>;
}

export const memorySource = (bytes: Uint8Array): ByteSource => ({
  size: bytes.length,
  read: async (offset, length) => bytes.subarray(offset, offset + length),
});

export const blobSource = (blob: Blob): ByteSource => ({
  size: blob.size,
  read: (offset, length) =>
    blob
      .slice(offset, offset + length)
      .arrayBuffer()
      .then(
        (buffer) => new Uint8Array(buffer),
        (cause) => Promise.reject(ioError('reading the file failed', cause)),
      ),
});

/** The most that is held of a source that can be read only once. */
export const BUFFER_LIMIT = 2048 * MIB;

/** A stream, which can be read by position because chunks are kept until they are discarded. */
export class StreamSource implements ByteSource {
  size: number | undefined;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #signal: AbortSignal | undefined;
  #chunks: { start: number; bytes: Uint8Array }[] = [];
  #end: number;
  #keptFrom: number;
  #filling: Promise<void> | undefined;

  /** `start` is the position of the stream's first byte. */
  constructor(stream: ReadableStream<Uint8Array>, signal?: AbortSignal, start = 0) {
    if (stream.locked) throw invalid('the input stream is already being read');
    this.#reader = stream.getReader();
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
    const first = countLeading(this.#chunks, ({ start, bytes }) => start + bytes.length <= offset);
    const parts = this.#chunks
      .slice(
        first,
        countLeading(this.#chunks, ({ start }) => start < end),
      )
      .map(({ start, bytes }) => bytes.subarray(Math.max(0, offset - start), end - start));
    return parts.length > 1 ? concat(parts) : (parts[0] ?? EMPTY);
  }

  discardBefore(offset: number): void {
    this.#keptFrom = offset;
    this.#chunks.splice(
      0,
      countLeading(this.#chunks, ({ start, bytes }) => start + bytes.length <= offset),
    );
  }

  async close(): Promise<void> {
    this.#chunks = [];
    this.#reader.cancel().catch(() => {});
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

/** Reads a stream to its end, if that is what it takes. */
export async function sizeOf(source: ByteSource): Promise<number> {
  if (source.size === undefined) await source.read(Number.MAX_SAFE_INTEGER, 0);
  return source.size ?? 0;
}

/** Reads a range from consecutive pieces, each of which may hold a part of it. */
export async function readAcross<T extends { position: number; size: number }>(
  pieces: readonly T[],
  position: number,
  length: number,
  read: (piece: T, from: number, length: number) => Promise<Uint8Array>,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (const piece of pieces) {
    const from = Math.max(position, piece.position);
    const to = Math.min(position + length, piece.position + piece.size);
    if (from < to) chunks.push(await read(piece, from - piece.position, to - from));
  }
  return chunks.length === 1 ? chunks[0] : concat(chunks);
}
