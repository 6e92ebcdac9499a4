// Fused operators, convolutions and recurrences, with codes for weights.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, compress, decompress } from 'tensorpress';
import { errorOf, holdsOperator, tensorsIn, weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { normal, product } from './support.js';

const fused = (...parts) => ({ ...node(...parts), 7: 'com.microsoft' });
const floats = (dims, seed) => ({ type: 'float32', data: normal(product(dims), 1, seed), dims });

/** As onnxruntime's optimizer leaves a BERT. */
const encoder = (
  attention = fused('Attention', ['e', 'qkv', 'bias', 'ends'], ['a'], { num_heads: 4 }),
) =>
  onnxModel({
    shape: [0, 'tokens'],
    inputType: 6,
    moreInputs: { mask: [6, [0, 'tokens']] },
    nodes: [
      fused(
        'EmbedLayerNormalization',
        ['x', '', 'words', 'places', '', 'gain', 'shift', 'mask'],
        ['e', 'ends'],
      ),
      attention,
      fused('FusedMatMul', ['a', 'out'], ['y'], { transB: 1 }),
    ],
    initializers: [
      weight('words', [500, 64], 1),
      weight('places', [32, 64], 2),
      initializer('gain', [64], new Float32Array(64).fill(1)),
      weight('shift', [64], 3),
      weight('qkv', [64, 192], 4),
      weight('bias', [192], 5),
      weight('out', [96, 64], 6),
    ],
  });

const sentences = Array.from({ length: 24 }, (_, run) => ({
  x: {
    type: 'int32',
    data: new Int32Array(12).map((_, i) => (37 * (run + 1) * (i + 3)) % 500),
    dims: [2, 6],
  },
  mask: { type: 'int32', data: new Int32Array(12).fill(1, 0, 10), dims: [2, 6] },
}));

for (const [as, integerProduct] of [
  ['int8', 'MatMulInteger'],
  ['int4', 'MatMulNBits'],
]) {
  test(`${as}: Attention, FusedMatMul and a fused table compute with their codes`, async () => {
    const model = encoder();
    const statistics = await calibrate(model, { runtime: ort, samples: sentences.slice(8) });
    const packed = await compress(model, { bits: 7, as, statistics });
    const tensors = await tensorsIn(packed);
    for (const name of ['words', 'qkv', 'out']) {
      assert.match(tensors[name].dtype, /int8/);
      assert.equal(tensors[name].expandedFor, undefined, name);
    }
    const restored = await decompress(packed);
    assert.ok(holdsOperator(restored, integerProduct) && !holdsOperator(restored, 'FusedMatMul'));
    const error = await errorOf(ort, model, restored, sentences.slice(0, 8));
    assert.ok(error < 0.06, `${error}`);
  });

  test(`${as}: an Attention with a cache gets floats from its codes, and says so`, async () => {
    const model = encoder(
      fused('Attention', ['e', 'qkv', 'bias'], ['a'], { num_heads: 2, unidirectional: 1 }),
    );
    const withCache = encoder(
      fused('Attention', ['e', 'qkv', 'bias'], ['a', 'present'], {
        num_heads: 2,
        unidirectional: 1,
      }),
    );
    for (const [given, expandedFor] of [
      [model, undefined],
      [withCache, 'Attention'],
    ]) {
      const packed = await compress(given, { bits: 7, as });
      assert.equal((await tensorsIn(packed)).qkv.expandedFor, expandedFor);
      assert.ok((await errorOf(ort, given, await decompress(packed), sentences)) < 0.06);
    }
  });
}

test('int8: both directions of an LSTM are codes, which a runtime does not keep as floats', async () => {
  const model = onnxModel({
    shape: [0, 1, 320],
    nodes: [node('LSTM', ['x', 'w', 'r'], ['y'], { hidden_size: 256, direction: 'bidirectional' })],
    initializers: [weight('w', [2, 1024, 320], 1), weight('r', [2, 1024, 256], 2)],
  });
  const packed = await compress(model, { bits: 7, as: 'int8' });
  const { w, r } = await tensorsIn(packed);
  assert.deepEqual([w.dtype, r.dtype, w.expandedFor], ['int8', 'int8', 'LSTM']);
  const restored = await decompress(packed);
  assert.ok(holdsOperator(restored, 'DequantizeLinear'));
  assert.ok(
    (await errorOf(
      ort,
      model,
      restored,
      [floats([5, 1, 320], 3)].map((x) => ({ x })),
    )) < 0.04,
  );
});

test('int8: only a small model lets the runtime keep its kernels as floats', async () => {
  for (const [channels, opset, staysSmall] of [
    [64, 13, false],
    [384, 13, true],
    [384, 9, false],
  ]) {
    const model = onnxModel({
      opset,
      shape: [1, channels, 4, 4],
      nodes: [node('Conv', ['x', 'w'], ['y'])],
      initializers: [weight('w', [channels, channels, 3, 3], 1)],
    });
    const restored = await decompress(await compress(model, { bits: 7, as: 'int8' }));
    assert.equal(holdsOperator(restored, 'DequantizeLinear'), staysSmall);
    assert.ok(
      (await errorOf(ort, model, restored, [{ x: floats([1, channels, 4, 4], 2) }])) < 0.03,
    );
  }
});
