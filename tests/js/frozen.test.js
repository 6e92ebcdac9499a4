// What a release wrote must open in every later one. Never change these files to make this pass.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { compress, decompress, huffmanDecode, init, inspect } from 'tensorpress';
import * as small from 'tensorpress/decode';
import { FROZEN, fixture } from './frozen.js';
import { SAMPLES } from './samples.js';

await init();

for (const { name, hash, base } of FROZEN) {
  test(`${name} decodes as it always has`, async () => {
    for (const decode of name.endsWith('.tpz') ? [decompress, small.decompress] : [huffmanDecode]) {
      assert.equal(
        createHash('sha256')
          .update(await decode(fixture(name), { base }))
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

test('released statistics, and a plan that was made with them, are still understood', async () => {
  const [model, statistics] = ['network.tpz', 'statistics.safetensors'].map((name) =>
    fixture(`version-2/${name}`),
  );
  const plan = JSON.parse(fixture('version-2/plan.json'));
  const { tensors } = await inspect(
    await compress(await decompress(model), { plan, statistics, as: 'int8' }),
  );
  const weights = tensors
    .filter(({ dtype }) => dtype.endsWith('int8'))
    .filter(({ shape }) => shape.length === 2);
  assert.equal(weights.length, 2);
  for (const { storedBytes, originalBytes } of weights)
    assert.ok(Math.abs((8 * storedBytes) / originalBytes - 4) < 1.5);
});
