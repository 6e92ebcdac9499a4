// The folder in which results and downloads are kept between runs.

import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { MIB } from '../base/bytes.js';
import { messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { type SizedSource, sliceOf } from '../io/reader.js';
import { chunksOf } from '../io/streams.js';
import type { ResultCache } from '../job/types.js';
import { fileInput, statIfAny } from './file-input.js';
import { writeStaged } from './staged-output.js';
import { packageVersion } from './version.js';

// Past this, the results that were used longest ago are removed.
const MOST_BYTES = 4096 * MIB;
const ENTRY = /^[\da-f]{32}\.(statistics|plan)$/;

export const userCacheFolder = () =>
  process.env.TENSORPRESS_JOB_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tensorpress', 'jobs');

function makeRoomIn(folder: string, bytes: number): void {
  const entries = readdirSync(folder)
    .filter((name) => ENTRY.test(name))
    .map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
    .sort(
      (a, b) =>
        Math.max(b.stats.atimeMs, b.stats.mtimeMs) - Math.max(a.stats.atimeMs, a.stats.mtimeMs),
    );
  let used = bytes;
  for (const { path, stats } of entries) {
    used += stats.size;
    if (used > MOST_BYTES) rmSync(path);
  }
}

/** A job that can't write there goes on, with a warning. */
export function resultCache({ onWarning }: JobOptions): ResultCache {
  const folder = userCacheFolder();
  function pathOf(key: string): string {
    const hash = createHash('sha256').update(`${packageVersion()} ${key}`).digest('hex');
    return join(folder, hash.slice(0, 32) + key.slice(key.lastIndexOf('.')));
  }
  return {
    async get(key) {
      const path = pathOf(key);
      if (!statIfAny(path)?.isFile()) return undefined;
      return (await fileInput(path).open({})).source as SizedSource;
    },
    async put(key, result) {
      const path = pathOf(key);
      try {
        // Statistics hold rows of what the model made of the samples, so only their owner may read them.
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        makeRoomIn(folder, result.size);
        const staging = { inputs: [], outputs: [path], overwrite: true, originOf: () => undefined };
        await writeStaged(staging, async (staged) => {
          for await (const chunk of chunksOf(sliceOf(result, 0, result.size)))
            await staged.write(path, chunk);
        });
      } catch (error) {
        onWarning?.({
          code: 'NOT_CACHED',
          message: `the next run will take as long: ${messageOf(error)}`,
        });
      }
    },
  };
}
