import { existsSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { invalid, ioError } from '../errors.js';
import { allocateBytes, MIB } from '../io/bytes.js';
import { Input } from '../io/input.js';
import type { ByteSource } from '../io/reader.js';
import { StreamSource } from '../io/stream-source.js';

// One call to read(2) takes less than 2 GiB.
const LARGEST_READ = 1024 * MIB;

export function pathOf(name: string, path: string | URL): string {
  if (path instanceof URL && path.protocol === 'file:') return fileURLToPath(path);
  if (typeof path === 'string' && path !== '') return path;
  throw invalid(`${name} must be a path or a file: URL`);
}

export const failedTo = (action: string) => (cause: unknown) =>
  Promise.reject(ioError(`cannot ${action}`, cause));

function fileSource(handle: FileHandle, size: number, path: string): ByteSource {
  return {
    size,
    async read(offset, length) {
      const bytes = allocateBytes(Math.max(0, Math.min(length, size - offset)));
      let filled = 0;
      while (filled < bytes.length) {
        const count = Math.min(bytes.length - filled, LARGEST_READ);
        const { bytesRead } = await handle
          .read(bytes, filled, count, offset + filled)
          .catch(failedTo(`read ${path}`));
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return bytes.subarray(0, filled);
    },
    close: () => handle.close(),
  };
}

/** Unlike `Readable.toWeb`, which counts its queue in chunks, this reads no further than asked. */
export function webStreamOf(
  readable: NodeJS.ReadableStream & { destroy(): void },
): ReadableStream<Uint8Array> {
  const chunks = readable[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value as Buffer);
    },
    cancel: () => void readable.destroy(),
  });
}

export function fileInput(path: string): Input {
  const ifPresent = (other: string) => (existsSync(other) ? fileInput(other) : undefined);
  return new Input(
    async ({ signal }) => {
      const handle = await open(path).catch(failedTo(`read ${path}`));
      const stats = await handle.stat();
      if (stats.isFile()) return { source: fileSource(handle, stats.size, path) };
      // A named pipe or a device. A folder fails at its first read.
      return { source: new StreamSource(webStreamOf(handle.createReadStream()), signal) };
    },
    {
      withSuffix: (suffix) => ifPresent(path + suffix),
      beside: (other) => ifPresent(join(dirname(path), other)),
    },
  );
}
