// Runs the manual's examples. A line `expression; // value` must give that value.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { blocksOf, commandsOf } from './manual.js';
import { cli, runScript, SAMPLE, scratchFolder } from './support.js';

// The runtime's other examples need a bundler or a browser, and tests/package runs them.
for (const [page, count] of [['api'], ['kernels'], ['runtime', 1]]) {
  for (const [i, code] of blocksOf(`docs/${page}.md`, 'js').slice(0, count).entries()) {
    test(`${page}.md, example ${i + 1}`, () => {
      const checked = code.replace(
        /^(?!const |await init|import )(\S.*); \/\/ (.*)$/gm,
        'assert.deepEqual($1, $2);',
      );
      assert.notEqual(checked, code);
      runScript(`import assert from 'node:assert/strict';\n${checked}`);
    });
  }
}

test("cli.md's commands", (t) => {
  const cwd = scratchFolder(t)();
  cpSync(dirname(SAMPLE), join(cwd, 'sample'), { recursive: true });
  for (const args of commandsOf('docs/cli.md'))
    assert.equal(cli(args, { cwd }).status, 0, args.join(' '));
});
