import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cache, once, run } from '../scripts/shell.js';

const COMMIT = '7385378';

/** Release 1.0, built from this repository's history. */
export function firstRelease() {
  const folder = once(join(cache, 'release-1.0'), COMMIT, 'building release 1.0, once', (cwd) => {
    run('git', ['clone', '-q', '--no-checkout', '.', cwd]);
    run('git', ['checkout', '-q', COMMIT], { cwd });
    run(process.execPath, ['scripts/build.js'], { cwd });
  });
  return import(pathToFileURL(join(folder, 'dist/index.js')));
}
