// What a release wrote must open in every later one. Never change these files to make this pass.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, decompress, huffmanDecode, init, inspect } from 'tensorpress';
import * as small from 'tensorpress/decode';
import { SAMPLES } from './samples.js';

const fixture = (name) => readFileSync(new URL(`../frozen/${name}`, import.meta.url));
await init();

for (const [name, hash] of Object.entries(JSON.parse(fixture('hashes.json')))) {
  test(`${name} decodes as it always has`, async () => {
    for (const decode of name.endsWith('.tpz') ? [decompress, small.decompress] : [huffmanDecode]) {
      assert.equal(
        createHash('sha256')
          .update(await decode(fixture(name)))
          .digest('hex'),
        hash,
      );
    }
  });
}

test('a released index and a released plan are still understood', async () => {
  const { lossless, tensors } = await inspect(fixture('grids.tpz'));
  assert.deepEqual(
    [lossless, ...tensors.map(({ name, dtype, step }) => `${name} ${dtype} ${step > 0}`)],
    [false, 'a float32 true', 'b float16 true', 'c bfloat16 true', 'd float32 true'],
  );
  const [{ storedBytes }] = (
    await inspect(await compress(SAMPLES.safetensors, { plan: JSON.parse(fixture('plan.json')) }))
  ).tensors;
  assert.ok(Math.abs((8 * storedBytes) / 4096 - 4) < 0.2);
});
