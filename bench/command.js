// The command as a user runs it, and files of samples for it.
import { here } from '../tests/interop/resources.js';
import { watchedCli } from '../tests/js/support.js';
import { ask, scratch } from './python-peer.js';

/** What it prints as JSON, with its time and its peak memory. */
export function command(...args) {
  const { status, out, err, seconds, megabytes } = watchedCli([...args, '--json'], { cwd: here });
  if (status !== 0) throw new Error(err);
  return { ...JSON.parse(out), seconds, megabytes };
}

/** The path of a .txt. */
export async function textsOf(half, count) {
  await ask('sentences', half, count, scratch(`${half}-${count}.txt`));
  return scratch(`${half}-${count}.txt`);
}

export const megabytes = (bytes) => (bytes / 1e6).toFixed(2);
