import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root, run } from './shell.js';

/** Runs the *.test.js files of these folders. Node 20 takes no globs, and later ones no folders. */
export function nodeTest(folders, flags = []) {
  const files = folders.flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => name.endsWith('.test.js'))
      .map((name) => join(folder, name)),
  );
  run(
    process.execPath,
    ['--test', '--test-reporter=spec', '--test-timeout=2400000', ...flags, ...files],
    {
      stdio: 'inherit',
    },
  );
}
