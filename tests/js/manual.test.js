// Runs the manual's examples. A line `expression; // value` must give that value.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { cli, runScript, SAMPLE, scratchFolder } from './support.js';

const blocksOf = (page, language) =>
  [
    ...readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8').matchAll(
      new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'),
    ),
  ].map(([, code]) => code);

for (const page of ['api', 'kernels']) {
  for (const [i, code] of blocksOf(page, 'js').entries()) {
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
  for (const line of blocksOf('cli', 'sh').join('').trim().split('\n')) {
    assert.equal(
      cli(
        line.replace('sample/fashion.safetensors', SAMPLE).replaceAll("'", '').split(' ').slice(2),
        { cwd },
      ).status,
      0,
      line,
    );
  }
});
