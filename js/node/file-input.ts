import { type BigIntStats, closeSync, fstatSync, openSync, read, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { allocateBytes, MIB } from '../base/bytes.js';
import { invalid, ioError, TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { iteratorReaderOf } from '../io/chunk-reader.js';
import { Input } from '../io/input.js';
import { abortable } from '../io/platform.js';
import { type ByteSource, readToEnd } from '../io/reader.js';
import { StreamSource } from '../io/stream-source.js';

// One call to read(2) takes less than 2 GiB.
const LARGEST_READ = 1024 * MIB;

export const STANDARD_INPUT = 0;
export const STANDARD_OUTPUT = 1;

export function pathOf(name: string, path: string | URL): string {
  if (path instanceof URL && path.protocol === 'file:') return fileURLToPath(path);
  if (typeof path === 'string' && path !== '' && !path.includes('\0')) return path;
  throw invalid(`${name} must be a path or a file: URL`);
}

/** For an option that takes a path as well as a source. */
export function pathIfAny(value: unknown): string | undefined {
  if (value instanceof URL) return value.protocol === 'file:' ? fileURLToPath(value) : undefined;
  return typeof value === 'string' && !/^https?:/.test(value) ? value : undefined;
}

export const failedTo = (action: string) => (cause: unknown) =>
  Promise.reject(ioError(`cannot ${action}`, cause));

/** What `work` returns. Its failure becomes an `IO` error that names the `action`. */
export function tryTo<T>(action: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw ioError(`cannot ${action}`, cause);
  }
}

export const statOf = (path: string) =>
  tryTo(`read ${path}`, () => statSync(path, { bigint: true }));

/** Of a path or a file descriptor. Undefined for what can't be reached. */
export function statIfAny(file: string | number): BigIntStats | undefined {
  try {
    return typeof file === 'number'
      ? fstatSync(file, { bigint: true })
      : statSync(file, { bigint: true });
  } catch {
    return undefined;
  }
}

/** The same for all names of one file. */
export const identityOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`;

export function checkUnchanged(path: string, then: BigIntStats, now = statIfAny(path)): void {
  if (!then.isFile()) return;
  if (now?.ino !== then.ino || now.size !== then.size || now.mtimeNs !== then.mtimeNs)
    throw new TensorpressError('IO', `${path} changed while it was read`);
}

const readAt = promisify(read);

/** The file is open only during a read, as a model may have more files than a process may open. */
function fileSource(path: string, stats: BigIntStats): ByteSource {
  const size = Number(stats.size);
  return {
    size,
    async read(offset, length) {
      const bytes = allocateBytes(Math.max(0, Math.min(length, size - offset)));
      const file = tryTo(`read ${path}`, () => openSync(path, 'r'));
      try {
        let filled = 0;
        while (filled < bytes.length) {
          const count = Math.min(bytes.length - filled, LARGEST_READ);
          const { bytesRead } = await readAt(file, bytes, filled, count, offset + filled).catch(
            failedTo(`read ${path}`),
          );
          if (bytesRead === 0) break;
          filled += bytesRead;
        }
        checkUnchanged(path, stats, statIfAny(file));
        return bytes.subarray(0, filled);
      } finally {
        closeSync(file);
      }
    },
  };
}

export function fileInput(path: string): Input {
  const ifPresent = (other: string) => (statIfAny(other)?.isFile() ? fileInput(other) : undefined);
  return new Input(
    async ({ signal }) => {
      const stats = statOf(path);
      if (stats.isFile() && stats.size > 0) return { source: fileSource(path, stats) };
      // A named pipe, a device, or a file that hides its size, as those of /proc do. Opening a pipe
      // waits for its writer. A folder fails at its first read.
      const handle = await abortable(open(path).catch(failedTo(`read ${path}`)), signal);
      return { source: new StreamSource(iteratorReaderOf(handle.createReadStream()), signal) };
    },
    {
      name: basename(path),
      withSuffix: (suffix) => ifPresent(path + suffix),
      beside: (other) => ifPresent(join(dirname(path), other)),
    },
  );
}

export const readWholeFile = async (path: string, options: JobOptions = {}) =>
  readToEnd((await fileInput(path).open(options)).source);
