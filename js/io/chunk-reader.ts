import { bytesOf, MIB, tagOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import { nodeModule } from './platform.js';

export interface ChunkReader {
  /** Set where no one else holds the chunks. */
  ownsChunks?: boolean;
  /** No value at the end. */
  read(): Promise<{ value?: Uint8Array }>;
  /** For a reader that knows that the end came too early. True if `read` has more now. */
  findMore?(): Promise<boolean>;
  cancel(): Promise<void>;
}

/** Copies each chunk, as a generator may fill the same buffer again. */
export function iteratorReaderOf(iterable: AsyncIterable<Uint8Array>): ChunkReader {
  const chunks = iterable[Symbol.asyncIterator]();
  return {
    async read() {
      const { done, value } = await chunks.next();
      return done ? {} : { value: checkChunk(value).slice() };
    },
    async cancel() {
      // A Node stream's `return` would wait for a pending read.
      (iterable as { destroy?(): void }).destroy?.();
      await chunks.return?.();
    },
  };
}

export function checkChunk(chunk: unknown): Uint8Array {
  if (ArrayBuffer.isView(chunk)) return bytesOf(chunk);
  throw invalid(`the input stream must yield Uint8Array chunks, not ${tagOf(chunk)}`);
}

export function readerOf(stream: ReadableStream<Uint8Array>): ChunkReader {
  if (stream.locked) throw invalid('the input stream is already being read');
  return stream.getReader();
}

/** Chromium may collect such a reader while it waits, and then its read never ends. */
const waitingReaders = new Set<ReadableStreamBYOBReader>();

/** Chromium holds every chunk that a stream gave out until a full collection, but not our copies. */
function throughOneBuffer(reader: ReadableStreamBYOBReader): ChunkReader {
  let buffer = new ArrayBuffer(MIB);
  return {
    ownsChunks: true,
    async read() {
      waitingReaders.add(reader);
      const { done, value } = await reader
        .read(new Uint8Array(buffer))
        .finally(() => waitingReaders.delete(reader));
      if (done) return {};
      buffer = value.buffer;
      return { value: value.slice() };
    },
    cancel: () => reader.cancel(),
  };
}

export function bodyReaderOf(from: Response | Blob): ChunkReader {
  const isBlob = 'size' in from;
  if (!isBlob && from.bodyUsed) throw invalid('the body of this Response has already been read');
  const body = isBlob ? from.stream() : (from.body ?? new Blob().stream());
  try {
    // Only a browser's own stream: a hand-made byte stream often fails to end such a read.
    if ((isBlob || from.url) && !nodeModule)
      return throughOneBuffer(body.getReader({ mode: 'byob' }));
  } catch {
    // It is no byte stream in every browser.
  }
  return readerOf(body);
}
