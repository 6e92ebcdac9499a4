import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/shell.js';
import { SAMPLE, scratchFolder } from '../js/support.js';
import { installInto, pack } from './support.js';

function assertWorks(path) {
  const run = (command, ...args) => execFileSync(command, args, { cwd: path(), encoding: 'utf8' });
  assert.match(
    run(path('node_modules/.bin/tensorpress'), 'compress', SAMPLE, '-o', 'm.tpz'),
    /lossless/,
  );
  const compare = `(module) => module.decompress(fs.readFileSync('m.tpz')).then((bytes) => console.log(fs.readFileSync(${JSON.stringify(SAMPLE)}).equals(bytes)))`;
  for (const entry of ['tensorpress', 'tensorpress/decode']) {
    assert.equal(run(process.execPath, '-e', `import('${entry}').then(${compare})`), 'true\n');
    assert.equal(
      run(
        process.execPath,
        '--input-type=module',
        '-e',
        `import fs from 'node:fs'; import * as all from '${entry}'; (${compare})(all)`,
      ),
      'true\n',
    );
  }
}

test('the tarball works in an empty folder, and builds nothing', (t) => {
  const path = scratchFolder(t);
  installInto(path(), pack(path()), { TENSORPRESS_CACHE: path('cache') });
  assertWorks(path);
  assert.ok(!existsSync(path('cache')));
});

test('an install from git works', (t) => {
  const path = scratchFolder(t);
  installInto(path(), `git+${pathToFileURL(root).href.replace(/\/$/, '')}`);
  assertWorks(path);
});
