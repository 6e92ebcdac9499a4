// Keeps statistics on disk while they are gathered.

import { open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { allocateBytes } from '../base/bytes.js';
import type { ByteSource } from '../io/reader.js';
import { sliceOf } from '../io/reader.js';
import type { Spill } from '../tuning/calibrate/statistics-file.js';
import { failedTo } from './file-input.js';
import { removeAbandonedIn, temporaryBeside } from './temporary.js';

/** The file is gone when `work` ends. */
export async function withSpillFile<T>(work: (spill: Spill) => Promise<T>): Promise<T> {
  removeAbandonedIn(tmpdir());
  const path = temporaryBeside(join(tmpdir(), 'statistics'));
  const file = await open(path, 'ax+', 0o600).catch(failedTo(`write ${path}`));
  const source: ByteSource = {
    size: undefined,
    async read(offset, length) {
      const bytes = allocateBytes(length);
      await file.read(bytes, 0, length, offset).catch(failedTo(`read ${path}`));
      return bytes;
    },
  };
  let end = 0;
  try {
    return await work(async (bytes) => {
      await file.appendFile(bytes).catch(failedTo(`write ${path}`));
      end += bytes.length;
      return sliceOf(source, end - bytes.length, bytes.length);
    });
  } finally {
    await file.close();
    await rm(path, { force: true });
  }
}
