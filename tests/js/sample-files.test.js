// Samples as people save them. tests/interop/tasks.test.js has those that need a tokenizer or a task.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress } from 'tensorpress';
import { errorOf, twoLayers, weight } from './networks.js';
import { initializer, node } from './onnx-builder.js';
import { npy } from './samples.js';
import { cli, normal, scratchFolder } from './support.js';

test("a folder may hold macOS's own files, and a bad or empty sample is named", (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('m.onnx'), twoLayers());
  mkdirSync(path('x'));
  for (const i of [1, 2, 3]) {
    writeFileSync(path('x', `${i}.npy`), npy(normal(128, 1, i), '1,128'));
    writeFileSync(path('x', `._${i}.npy`), Uint8Array.of(0, 5, 22, 7));
  }
  const run = () => cli(['check', 'm.onnx', 'm.onnx', '--samples', 'x'], { cwd: path() });
  const { out, err } = run();
  assert.deepEqual([out.split('\n')[0], err], ['On 3 samples:', '']);
  for (const bad of [
    new Uint8Array(),
    npy(normal(100), '1,100'),
    npy(new Float32Array(), '0,128'),
  ]) {
    writeFileSync(path('x/2.npy'), bad);
    assert.match(run().err, /2\.npy/);
  }
});

test('rows are dealt out to a fixed batch', async () => {
  const model = twoLayers({ shape: [4, 128] });
  const samples = npy(normal(24 * 128, 1), '24,128');
  assert.equal((await check(model, model, { runtime: ort, samples })).samples, 6);
});

test('NaN in padded positions that reach no output is left out of the statistics', async () => {
  const model = twoLayers({
    moreInputs: { mask: [1, [0, 1]] },
    nodes: [
      node('Mul', ['x', 'mask'], ['masked']),
      node('Div', ['masked', 'mask'], ['holed']),
      node('MatMul', ['holed', 'w'], ['m']),
      node('Greater', ['mask', 'zero'], ['real']),
      node('Where', ['real', 'm', 'zero'], ['y']),
    ],
    initializers: [weight('w', [128, 128], 1), initializer('zero', [], Float32Array.of(0))],
  });
  const samples = Array.from({ length: 32 }, (_, i) => ({
    x: { type: 'float32', data: normal(8 * 128, 1, i + 1), dims: [8, 128] },
    mask: { type: 'float32', data: new Float32Array(8).fill(1, 0, 8 - (i % 4)), dims: [8, 1] },
  }));
  const statistics = await calibrate(model, { runtime: ort, samples });
  const restored = await decompress(await compress(model, { bits: 6, statistics }));
  assert.ok((await errorOf(ort, model, restored, samples)) < 0.03);
});
