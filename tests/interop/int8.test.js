import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as node from 'onnxruntime-node';
import * as web from 'onnxruntime-web';
import * as oldest from 'onnxruntime-web-oldest';
import { calibrate, check, compress, decompress, inspect, tune } from '../../dist/index.js';
import { twoLayers, weight } from '../js/networks.js';
import { initializer } from '../js/onnx-builder.js';
import { SAMPLES } from '../js/samples.js';
import { cli, failure, normal, random, scratchFolder } from '../js/support.js';
import { dot, embed } from './minilm.js';
import { load, MINILM_INT8, MINILM_ONNX, written } from './models.js';
import { madeBy, python } from './resources.js';

const cases = madeBy('int8_cases');
const next = random();
const samples = Array.from({ length: 24 }, (_, i) => ({
  x: [Array.from({ length: 5 + i }, () => Math.floor(300 * next()))],
}));
const errorOf = async (model, candidate, runtime = web) =>
  (await check(model, candidate, { runtime, samples })).outputs[0].relativeError;
const int8Of = async (packed) =>
  (await inspect(packed)).tensors.filter(({ dtype, step }) => dtype.endsWith('int8') && step);

for (const name of readdirSync(cases)) {
  test(`${name}: the int8 model passes onnx's checker, and errs about as the float one does`, async (t) => {
    const model = load(join(cases, name));
    const path = scratchFolder(t);
    for (const statistics of [undefined, await calibrate(model, { runtime: web, samples })]) {
      const packed = await compress(model, { bits: 5, as: 'int8', statistics });
      for (const [file, bytes] of Object.entries(packed))
        writeFileSync(path(file), await decompress(bytes));
      const operators = python(
        new URL('python/onnx_check.py', import.meta.url),
        path('model.onnx'),
      );
      assert.ok(
        name === 'convolution' ||
          ((operators.MatMulInteger ?? operators.DynamicQuantizeMatMul) > 0 && !operators.Gemm),
      );
      assert.equal(operators.Identity, undefined);
      assert.equal((await int8Of(packed)).length, /tied|transposed/.test(name) ? 1 : 2);
      const asFloat = await errorOf(model, await compress(model, { bits: 5, statistics }));
      for (const runtime of [web, oldest, node]) {
        const error = await errorOf(model, packed, runtime);
        assert.ok(error < 1.25 * asFloat && error < 0.08, `${error}, and ${asFloat} as float`);
      }
    }
  });
}

test('it works with keep and with a plan, and large codes are stored unsigned', async () => {
  const model = load(join(cases, 'shared'));
  const kept = await compress(model, { bits: 5, as: 'int8', keep: ['w'] });
  assert.deepEqual(
    (await int8Of(kept)).map(({ name }) => name),
    ['table'],
  );
  const plan = await tune(model, {
    as: 'int8',
    maxError: 0.025,
    evaluate: (candidate) => errorOf(model, candidate),
  });
  const fine = await compress(model, { plan, as: 'int8' });
  assert.deepEqual(
    (await int8Of(fine)).map(({ dtype }) => dtype),
    ['int8', 'uint8'],
  );
  for (const runtime of [web, node]) assert.ok((await errorOf(model, fine, runtime)) <= 0.0251);
});

test('a layer whose codes do not fit stays float, and says so', async () => {
  const spiky = normal(128 * 256, 0.1).map((x, i) => (i % 131 ? x : 400 * x));
  const model = twoLayers({
    initializers: [initializer('first', [128, 256], spiky), weight('second', [256, 128], 2)],
  });
  const { tensors } = await inspect(await compress(model, { bits: 6, as: 'int8' }));
  assert.deepEqual(
    tensors.filter(({ floatBecause }) => floatBecause).map(({ name, dtype }) => [name, dtype]),
    [['first', 'float32']],
  );
});

test('what it cannot do is refused with the way out', async () => {
  await assert.rejects(
    compress(SAMPLES.safetensors, { bits: 4, as: 'int8' }),
    failure('UNSUPPORTED', /ONNX/),
  );
  await assert.rejects(
    compress(load(written('q4_0.gguf')), { bits: 3 }),
    failure('UNSUPPORTED', /quantized in blocks already: start from the float model/),
  );
});

test("the command's summary starts from the float model's size", (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('model.onnx'), twoLayers());
  assert.match(
    cli(['compress', path('model.onnx'), '--bits', '4', '--as', 'int8']).out,
    /: 26\d\.\d kB → 3\d\.\d+ kB .* restores to [67]\d\.\d+ kB/,
  );
});

test('an int8 file is coarsened in place, and still embeds', async () => {
  const int8 = readFileSync(MINILM_INT8);
  const packed = await compress(int8, { targetBytes: 12.5e6 });
  const restored = await decompress(packed);
  assert.deepEqual([packed.length <= 12.5e6, restored.length], [true, int8.length]);
  const texts = ['A cat sleeps on the warm windowsill.', 'Interest rates rose again in March.'];
  const [expected, actual] = [
    await embed(web, readFileSync(MINILM_ONNX), texts),
    await embed(web, restored, texts),
  ];
  assert.ok(expected.every((embedding, i) => dot(embedding, actual[i]) > 0.975));
});

test('every runtime that we claim calibrates, and gives the same figures', async () => {
  const model = load(join(cases, 'external'));
  const packed = await compress(model, { bits: 4 });
  const dataFree = await errorOf(model, packed);
  for (const runtime of [oldest, node]) {
    assert.ok(Math.abs((await errorOf(model, packed, runtime)) - dataFree) < 1e-5);
    const statistics = await calibrate(model, { runtime, samples });
    assert.ok(
      (await errorOf(model, await compress(model, { bits: 4, statistics }))) < 1.05 * dataFree,
    );
  }
});
