// The command as a user runs it, and files of samples for it.
import { existsSync, mkdtempSync } from 'node:fs';
import { ensureProgram } from '../scripts/system-packages.js';
import { here } from '../tests/interop/resources.js';
import { watchedCli } from '../tests/js/support.js';
import { ask, scratch } from './python-peer.js';

/** What it prints as JSON, with its time and its peak memory. */
export function command(...args) {
  const { status, out, err, seconds, megabytes } = watchedCli([...args, '--json'], {
    cwd: here,
    timeout: 3600000,
    // A cached result would hide the time.
    env: { TENSORPRESS_JOB_CACHE: mkdtempSync(scratch('jobs-')) },
  });
  if (status !== 0) throw new Error(err);
  return { ...JSON.parse(out), seconds, megabytes };
}

/** The path of a .txt. `source` is tuning, manual, test or sayings, and each `draw` has other sentences of it. */
export async function textsOf(source, count, draw = 0) {
  if (source === 'sayings' && !existsSync('/usr/share/games/fortunes')) ensureProgram('fortunes');
  const path = scratch(`${source}-${count}-${draw}.txt`);
  await ask('sentences', source, count, draw, path);
  return path;
}

export const megabytes = (bytes) => (bytes / 1e6).toFixed(2);
