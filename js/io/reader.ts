import { bytesOf, concat, countLeading } from '../base/bytes.js';
import { ioError } from '../base/errors.js';

/** Bytes by position. What `read` returns may be a view of the source, and must not be changed. */
export interface ByteSource {
  /** Undefined while the end of a stream has not been seen. */
  readonly size: number | undefined;
  /** Returns less than `length` only at the end, or where a stream has `enough` and would have to wait. */
  read(offset: number, length: number, enough?: number): Promise<Uint8Array>;
  /** For a reader that knows that the end came too early. True if there is more now. */
  findMore?(): Promise<boolean>;
  readAhead?(): void;
  /** A promise not to read before `offset` again. */
  discardBefore?(offset: number): void;
  /** A promise not to use again what `read` returned. */
  release?(bytes: Uint8Array): void;
  close?(): Promise<void>;
}

export type SizedSource = ByteSource & { readonly size: number };

export const memorySource = (bytes: Uint8Array): SizedSource => ({
  size: bytes.length,
  read: async (offset, length) => bytesOf(bytes).subarray(offset, offset + length),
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

/** Reads a stream to its end, if that is what it takes. */
export async function sizeOf(source: ByteSource): Promise<number> {
  if (source.size === undefined) await source.read(Number.MAX_SAFE_INTEGER, 0);
  return source.size ?? 0;
}

/** Reads bytes that should be there, and so does not believe a download that ends before them. */
export async function readExpected(
  source: ByteSource,
  offset: number,
  length: number,
): Promise<Uint8Array> {
  let bytes = await source.read(offset, length);
  while (bytes.length < length && (await source.findMore?.()))
    bytes = await source.read(offset, length);
  return bytes;
}

/** Closes `source` too. */
export async function readToEnd(source: ByteSource): Promise<Uint8Array> {
  try {
    return await source.read(0, await sizeOf(source));
  } finally {
    await source.close?.();
  }
}

/** One of several sources that lie end to end. */
export interface Placed {
  source: ByteSource;
  position: number;
  size: number;
}

/** Reads a range from consecutive sources, each of which may hold some of it. */
export async function readAcross(
  sources: readonly Placed[],
  position: number,
  length: number,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  const first = countLeading(sources, (placed) => placed.position + placed.size <= position);
  const end = countLeading(sources, (placed) => placed.position < position + length);
  for (const placed of sources.slice(first, end)) {
    const from = Math.max(position, placed.position);
    const to = Math.min(position + length, placed.position + placed.size);
    if (from < to) chunks.push(await placed.source.read(from - placed.position, to - from));
  }
  return chunks.length === 1 ? chunks[0] : concat(chunks);
}

export const sliceOf = (source: ByteSource, start: number, size: number): SizedSource => ({
  size,
  read: (offset, length) =>
    source.read(start + offset, Math.max(0, Math.min(length, size - offset))),
});

export function joinedSource(sources: SizedSource[]): SizedSource {
  let size = 0;
  const placed = sources.map((source): Placed => {
    size += source.size;
    return { source, position: size - source.size, size: source.size };
  });
  return { size, read: (offset, length) => readAcross(placed, offset, length) };
}
