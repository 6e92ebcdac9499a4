import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from './shell.js';

/** A folder's *.test.js files whose paths match. Node 20 takes no globs, and later ones no folders. */
export const testsIn = (folder, pattern = '') =>
  readdirSync(join(root, folder))
    .map((name) => `${folder}/${name}`)
    .filter((path) => path.endsWith('.test.js') && path.match(pattern));

export function nodeTest(files) {
  if (files.length === 0) return;
  // A version's results are reused, and the code under test changes within one.
  const jobCache = join(root, 'build/job-cache');
  rmSync(jobCache, { recursive: true, force: true });
  run(
    process.execPath,
    ['--test', '--test-reporter=spec', '--test-timeout=2400000', '--test-concurrency=2', ...files],
    {
      stdio: 'inherit',
      env: { ...process.env, TENSORPRESS_JOB_CACHE: jobCache },
    },
  );
}
