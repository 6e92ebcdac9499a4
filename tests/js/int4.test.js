// Restoring as int4, on small graphs. onnxruntime alone says how good each result is.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, compress, decompress, inspect } from 'tensorpress';
import {
  correlatedSamples,
  errorOf,
  restoredAs,
  rowSamples,
  runAll,
  tensorsIn,
  twoLayers,
  weight,
} from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { assertBytes, cli, normal, scratchFolder } from './support.js';

const ids = (...values) => ({
  x: { type: 'int64', data: BigInt64Array.from(values, BigInt), dims: [1, values.length] },
});

// As in real tables, the rows have much in common.
const table = normal(1000 * 128, 0.1, 1).map((value, i) => value + (i % 128) / 500);

const tiedModel = ({ mixSeed = 2 } = {}) =>
  onnxModel({
    shape: [1, 0],
    inputType: 7,
    nodes: [
      node('Gather', ['table', 'x'], ['words']),
      node('MatMul', ['words', 'mix'], ['mixed']),
      node('Transpose', ['table'], ['scores']),
      node('MatMul', ['mixed', 'scores'], ['y']),
    ],
    initializers: [initializer('table', [1000, 128], table), weight('mix', [128, 128], mixSeed)],
  });

/** What onnxruntime's own tools do: each block of 32 inputs over its peak, to the nearest of 16 levels. */
function roundedInBlocks(values, outputs) {
  return values.map((value, i) => {
    const first = i - (Math.floor(i / outputs) % 32) * outputs;
    const block = Array.from({ length: 32 }, (_, k) => values[first + k * outputs]);
    const step = block.reduce((a, b) => (Math.abs(a) > Math.abs(b) ? a : b)) / -8;
    return step * Math.min(7, Math.round(value / step));
  });
}

test('it errs less than the usual rounding in blocks, in fewer bits and about the same memory', async () => {
  const values = normal(256 * 256, 0.1);
  const modelWith = (data) =>
    onnxModel({
      shape: [0, 256],
      nodes: [node('MatMul', ['x', 'w'], ['y'])],
      initializers: [initializer('w', [256, 256], data)],
    });
  const [model, samples] = [modelWith(values), correlatedSamples(8, 256, 100)];
  const statistics = await calibrate(model, { runtime: ort, samples: correlatedSamples(64, 256) });
  const restored = await decompress(await compress(model, { bits: 3.5, as: 'int4', statistics }));
  const [ours, usual] = [
    await errorOf(ort, model, restored, samples),
    await errorOf(ort, model, modelWith(roundedInBlocks(values, 256)), samples),
  ];
  assert.ok(ours < 0.7 * usual, `${ours}, and ${usual} by rounding`);
  // Four bits for each weight, a float32 for each block of 32, and one for each input.
  assert.ok(restored.length < (values.length * 5) / 8 + 4 * 256 + 1000);
});

test('a weight gets 8 bits only where 16 levels are too few', async () => {
  const [model, samples] = [twoLayers(), rowSamples(16)];
  for (const [bits, bytesPerBlock] of [
    [3, 16],
    [6, 32],
  ]) {
    const restored = await restoredAs(model, 'int4', bits);
    assert.deepEqual((await tensorsIn(restored)).first.shape, [256, 4, bytesPerBlock]);
    const error = await errorOf(ort, model, restored, samples);
    const asFloat = await errorOf(ort, model, await restoredAs(model, undefined, bits), samples);
    assert.ok(error < 1.35 * asFloat, `${error}, and ${asFloat} as floats`);
  }
});

for (const bits of [3, 6]) {
  test(`a tied table of ${bits} bits is in the model once, and is looked up as it is`, async () => {
    const model = tiedModel();
    const restored = await restoredAs(model, 'int4', bits);
    assert.ok(restored.length < (bits < 4 ? 0.19 : 0.3) * model.length, `${restored.length}`);
    const samples = [ids(...Array.from({ length: 200 }, (_, i) => 5 * i)), ids(999)];
    const error = await errorOf(ort, model, restored, samples);
    const asFloat = await errorOf(ort, model, await restoredAs(model, undefined, bits), samples);
    assert.ok(error < 1.5 * asFloat, `${error}, and ${asFloat} as floats`);
  });
}

test('Gemm keeps its bias, whichever way its weight lies, and blocks shrink to fit', async () => {
  const model = twoLayers({
    inputs: 96,
    nodes: [
      node('Gemm', ['x', 'first', 'bias'], ['m']),
      node('Gemm', ['m', 'second'], ['y'], { transB: 1 }),
    ],
    initializers: [
      weight('first', [96, 208], 1),
      initializer('bias', [208], normal(208, 3)),
      weight('second', [128, 208], 2),
    ],
  });
  const restored = await restoredAs(model, 'int4', 6);
  const { first, second } = await tensorsIn(restored);
  assert.deepEqual(first.shape, [208, 3, 32]);
  assert.deepEqual(second.shape, [128, 13, 16]);
  assert.ok((await errorOf(ort, model, restored, rowSamples(8, 0, 96))) < 0.04);
});

test('what takes no blocks is stored small all the same, and says why it is floats', async () => {
  const model = twoLayers({ inputs: 12 });
  const packed = await compress(model, { bits: 3.5, as: 'int4' });
  const { tensors } = await inspect(packed);
  const first = tensors.find(({ name }) => name === 'first');
  assert.equal(first.floatBecause, 'its inputs do not fill one block');
  assert.ok(packed.length < 0.15 * model.length);
  assert.ok((await errorOf(ort, model, await decompress(packed), rowSamples(8, 0, 12))) < 0.2);
});

test('padded rows lose nothing of what calibration gains', async () => {
  const errors = [];
  for (const inputs of [120, 128]) {
    const model = twoLayers({ inputs });
    const statistics = await calibrate(model, {
      runtime: ort,
      samples: correlatedSamples(64, inputs),
    });
    const restored = await restoredAs(model, 'int4', 3.5, { statistics });
    errors.push(await errorOf(ort, model, restored, correlatedSamples(8, inputs, 100)));
  }
  assert.ok(errors[0] < 1.2 * errors[1], `${errors}`);
});

test('the summary and inspect count the bits of a weight, not those of a byte', (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('m.onnx'), twoLayers({ inputs: 120 }));
  const { out } = cli(['compress', path('m.onnx'), '--bits', '3.5', '--as', 'int4']);
  assert.match(out, /3\.(4[6-9]|50) bits per weight/);
  assert.match(cli(['inspect', path('m.onnx.tpz')]).out, /^first .* 3\.\d\d +\d+\.\d dB/m);
});

test('a base costs no quality, whatever has changed and whatever it was made for', async () => {
  const samples = rowSamples(64);
  const model = twoLayers({ hidden: 512 });
  const withWeights = (...seeds) =>
    twoLayers({
      hidden: 512,
      initializers: [weight('first', [128, 512], seeds[0]), weight('second', [512, 128], seeds[1])],
    });
  for (const as of ['int4', 'int8']) {
    const alone = await errorOf(ort, model, await restoredAs(model, as, 3.5), samples);
    for (const [earlier, bits] of [
      [withWeights(8, 9), 3.5],
      [withWeights(1, 9), 3.5],
      [withWeights(1, 9), 3.8],
      [model, 3.2],
    ]) {
      const base = await compress(earlier, { as, bits });
      const error = await errorOf(
        ort,
        model,
        await restoredAs(model, as, 3.5, { base, whole: true }),
        samples,
      );
      assert.ok(error < 1.08 * alone, `${as} from ${bits} bits: ${error}, and ${alone} without`);
    }
  }
});

test('an input with no rows gives none', async () => {
  const [{ y }] = await runAll(ort, await restoredAs(twoLayers(), 'int4', 3), [
    { x: { type: 'float32', data: new Float32Array(), dims: [0, 128] } },
  ]);
  assert.deepEqual(y.dims, [0, 128]);
});

test('an update holds only the weight that changed, and restores what the whole file does', async () => {
  const options = { bits: 3.5, as: 'int4' };
  const base = await compress(tiedModel(), options);
  const next = tiedModel({ mixSeed: 3 });
  const update = await compress(next, { ...options, base });
  assert.ok(update.length < 0.25 * base.length, `${update.length} of ${base.length}`);
  const restored = await decompress(update, { base });
  assertBytes(restored, await decompress(await compress(next, { ...options, base, whole: true })));
  assert.ok((await errorOf(ort, next, restored, [ids(1, 2, 3)])) < 0.25);
});
