// Restoring in half precision. On a CPU, onnxruntime computes most halves as float32, and so hides an
// overflow. Where one matters, each value that the graph makes in half precision is read out.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, compress, decompress } from 'tensorpress';
import {
  errorOf,
  restoredAs,
  rowSamples,
  runAll,
  tensorsIn,
  twoLayers,
  weight,
} from './networks.js';
import { initializer, message, node } from './onnx-builder.js';
import { normal } from './support.js';

const samples = rowSamples(16);
const scalar = (name, value) => initializer(name, [], Float32Array.of(value));

/** The type that onnxruntime infers for a value. Protobuf merges the graph that is appended. */
async function typeOf(model, name) {
  const [outputs] = await runAll(ort, Buffer.concat([model, message({ 7: { 12: { 1: name } } })]), [
    samples[0],
  ]);
  return outputs[name].type;
}

test('weights and products are halves, between float32 inputs and outputs', async () => {
  const model = twoLayers();
  const restored = await restoredAs(model, 'float16');
  assert.ok(restored.length < 0.51 * model.length);
  assert.equal(await typeOf(restored, 'r'), 'float16');
  assert.equal((await runAll(ort, restored, samples))[0].y.type, 'float32');
  const asFloat = await errorOf(ort, model, await restoredAs(model), samples);
  assert.ok((await errorOf(ort, model, restored, samples)) < 1.05 * asFloat);
});

test('with int4, the scales and the products are halves', async () => {
  const model = twoLayers();
  const restored = await restoredAs(model, 'int4-float16', 3.5);
  const tensors = await tensorsIn(restored);
  assert.deepEqual([tensors.first.dtype, tensors['first/rows'].dtype], ['uint8', 'float16']);
  assert.equal(await typeOf(restored, 'm'), 'float16');
  assert.ok((await errorOf(ort, await restoredAs(model, 'int4', 3.5), restored, samples)) < 0.05);
});

test('a norm that is written out, and a mask, stay float32 until they are narrowed', async () => {
  const model = twoLayers({
    nodes: [
      node('MatMul', ['x', 'first'], ['m']),
      node('Pow', ['m', 'two'], ['squares']),
      node('ReduceMean', ['squares'], ['mean'], { axes: [-1] }),
      node('Add', ['mean', 'epsilon'], ['variance']),
      node('Sqrt', ['variance'], ['size']),
      node('Div', ['m', 'size'], ['normed']),
      node('Add', ['normed', 'mask'], ['masked']),
      node('Softmax', ['masked'], ['shares']),
      node('MatMul', ['shares', 'second'], ['y']),
    ],
    initializers: [
      initializer('first', [128, 256], normal(128 * 256, 40)),
      weight('second', [256, 128], 2),
      initializer('mask', [256], new Float32Array(256).fill(-3e38, 200)),
      scalar('two', 2),
      scalar('epsilon', 1e-12),
    ],
  });
  const restored = await restoredAs(model, 'float16', 8);
  const names = ['m', 'squares', 'variance', 'normed', 'masked'];
  const types = [];
  for (const name of names) types.push(await typeOf(restored, name));
  assert.deepEqual(types, ['float16', 'float32', 'float32', 'float16', 'float32']);
  assert.ok((await errorOf(ort, model, restored, samples)) < 0.03);
});

for (const as of ['float16', 'int4-float16']) {
  test(`${as}: a layer that overflows on the samples stays float32, with what it feeds`, async () => {
    const model = twoLayers({
      nodes: [
        node('MatMul', ['x', 'first'], ['m']),
        node('MatMul', ['m', 'second'], ['huge']),
        node('Add', ['huge', 'x'], ['sum']),
        node('LayerNormalization', ['sum', 'gain'], ['normed']),
        node('MatMul', ['normed', 'third'], ['last']),
        node('Relu', ['last'], ['y']),
      ],
      initializers: [
        initializer('first', [128, 256], normal(128 * 256, 20, 1)),
        initializer('second', [256, 128], normal(128 * 256, 20, 2)),
        initializer('gain', [128], new Float32Array(128).fill(1)),
        weight('third', [128, 128], 3),
      ],
    });
    const warnings = [];
    const options = { bits: 6, as, onWarning: ({ code }) => warnings.push(code) };
    const statistics = await calibrate(model, { runtime: ort, samples: rowSamples(32, 1) });
    const restored = await decompress(await compress(model, { ...options, statistics }));
    const types = [];
    for (const name of ['m', 'huge', 'sum', 'last']) types.push(await typeOf(restored, name));
    assert.deepEqual(types, ['float16', 'float32', 'float32', 'float16']);
    assert.ok((await errorOf(ort, model, restored, samples)) < 0.06);
    assert.deepEqual(warnings, []);
    await compress(model, options);
    assert.deepEqual(warnings, ['RANGE_UNKNOWN']);
  });
}

test('a branch sees halves from outside, and an unknown operator gets float32', async () => {
  const branch = (op) => ({
    1: [node(op, ['m'], [op])],
    2: op,
    12: { 1: op, 2: { 1: { 1: 1 } } },
  });
  const choice = node('If', ['isPositive'], ['chosen']);
  choice[5] = [
    { 1: 'then_branch', 6: branch('Relu'), 20: 5 },
    { 1: 'else_branch', 6: branch('Softsign'), 20: 5 },
  ];
  const model = twoLayers({
    nodes: [
      node('MatMul', ['x', 'first'], ['m']),
      node('ReduceSum', ['x'], ['total'], { keepdims: 0 }),
      node('Greater', ['total', 'zero'], ['isPositive']),
      choice,
      node('MatMul', ['chosen', 'second'], ['y']),
    ],
    initializers: [
      weight('first', [128, 256], 1),
      weight('second', [256, 128], 2),
      scalar('zero', 0),
    ],
  });
  assert.ok((await errorOf(ort, model, await restoredAs(model, 'float16', 8), samples)) < 0.015);
});

test('what is kept stays float32, bit for bit', async () => {
  const model = twoLayers();
  const restored = await decompress(
    await compress(model, { bits: 6, as: 'float16', keep: ['first'] }),
  );
  assert.ok(Buffer.from(restored).includes(Buffer.from(normal(128 * 256, 0.1, 1).buffer)));
  assert.equal((await tensorsIn(restored)).second.dtype, 'float16');
});

test('an update from a base of float32 restores halves', async () => {
  const model = twoLayers({ hidden: 4096 });
  const base = await compress(model, { bits: 6 });
  const whole = await compress(model, { bits: 6, as: 'float16', base, whole: true });
  assert.ok((await errorOf(ort, model, await decompress(whole), samples)) < 0.04);
});
