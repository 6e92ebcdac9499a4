// A gate on what matters: the sample's outputs.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, inspect, openModel, softmax } from 'tensorpress';
import { loadClassifier } from '../../examples/fashion.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { normal, SAMPLE, sample, snrOf, valuesOf } from './support.js';

const pictures = await (await openModel(readFileSync(SAMPLE.replace('fashion', 'pictures')))).get(
  'pictures',
);
const oddsOf = async (model) => softmax((await loadClassifier(model))(pictures)).data;
const expected = await oddsOf(sample());

// Each limit is about half as much again as was measured, or a third of a bit.
for (const [bits, limit] of [
  [2.5, 2.8e-3],
  [4, 4.5e-4],
  [6, 2.8e-5],
]) {
  test(`at ${bits} bits, the sample's KL divergence is under ${limit}`, async () => {
    const odds = await oddsOf(await compress(sample(), { bits }));
    const total = expected.reduce((sum, p, i) => sum + (p > 0 ? p * Math.log(p / odds[i]) : 0), 0);
    assert.ok(total / pictures.shape[0] < limit, `it is ${total / pictures.shape[0]}`);
  });
}

test('each channel of a depthwise kernel, or of one that a norm follows, is as precise as the others', async () => {
  const kernelOf = (inputs) =>
    normal(256 * inputs * 25, 1).map(
      (value, i) => value * 2 ** -(Math.floor(i / (25 * inputs)) % 8),
    );
  for (const [inputs, after] of [
    [1, 'Relu'],
    [2, 'BatchNormalization'],
  ]) {
    const values = kernelOf(inputs);
    const model = onnxModel({
      shape: [1, 256, 8, 8],
      nodes: [node('Conv', ['x', 'w'], ['c']), node(after, ['c'], ['y'])],
      initializers: [initializer('w', [256, inputs, 5, 5], values)],
    });
    const restored = await valuesOf(await compress(model, { bits: 5 }), 'w');
    const snrAt = (size) =>
      snrOf(
        ...[values, restored].map((all) =>
          all.filter((_, i) => Math.floor(i / (25 * inputs)) % 8 === size),
        ),
      );
    assert.ok(Math.abs(snrAt(0) - snrAt(7)) < 2, `${snrAt(0)} and ${snrAt(7)} dB`);
  }
});

test('an int8 table with many zeros meets a budget, where it could fall back to exact', async () => {
  const [common, amounts] = [normal(256, 8, 1), normal(2048, 1, 2)];
  const codes = Int8Array.from(normal(2048 * 256, 4), (value, i) =>
    Math.round(value + common[i & 255] * amounts[i >> 8]),
  );
  const model = onnxModel({
    shape: [0, 2048],
    nodes: [node('MatMulInteger', ['x', 'w'], ['y'])],
    initializers: [initializer('w', [2048, 256], codes)],
  });
  const [{ storedBytes }] = (await inspect(await compress(model, { bits: 3.9 }))).tensors;
  assert.ok(Math.abs((8 * storedBytes) / codes.length - 3.9) < 0.05, `${storedBytes}`);
});
