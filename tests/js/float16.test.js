// Restoring in half precision. On a CPU, onnxruntime computes most halves as float32, and so hides an
// overflow. Where one matters, each value that the graph makes in half precision is read out.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress } from 'tensorpress';
import {
  errorOf,
  restoredAs as restoredWith,
  rowSamples,
  runAll,
  tensorsIn,
  twoLayers,
  weight,
} from './networks.js';
import { initializer, message, node, onnxModel } from './onnx-builder.js';
import { failure, normal, warningsOf } from './support.js';

const samples = rowSamples(16);
const scalar = (name, value) => initializer(name, [], Float32Array.of(value));

async function restoredAs(model, as, bits, { runs = rowSamples(32, 1), ...more } = {}) {
  const statistics = await calibrate(model, { runtime: ort, samples: runs });
  return restoredWith(model, as, bits, { statistics, ...more });
}

const asFloat32 = (half) =>
  (half >> 15 ? -1 : 1) *
  2 ** (Math.max(1, (half >> 10) & 31) - 25) *
  ((half & 1023) + (half & 0x7c00 ? 1024 : 0));

/** The largest magnitude of each of these values that is a half. An output is really rounded, and 65,536 or more is no number. */
async function peaksOfHalves(model, names) {
  const shown = Buffer.concat([model, message({ 7: { 12: names.map((name) => ({ 1: name })) } })]);
  const halves = (await runAll(ort, shown, samples))
    .flatMap(Object.values)
    .filter(({ type }) => type === 'float16');
  return halves.map(({ data }) =>
    Math.max(...Array.from(new Uint16Array(data.buffer), (half) => Math.abs(asFloat32(half)))),
  );
}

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

test('a norm that is written out, and a mask, stay float32', async () => {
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
  assert.deepEqual(types, ['float16', 'float32', 'float32', 'float32', 'float32']);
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
    // Products with codes of 8 bits stay float32 anyway.
    const options = {
      bits: as === 'float16' ? 6 : 3.5,
      as,
      onWarning: ({ code }) => warnings.push(code),
    };
    const statistics = await calibrate(model, { runtime: ort, samples: rowSamples(32, 1) });
    const restored = await decompress(await compress(model, { ...options, statistics }));
    const types = [];
    for (const name of ['m', 'huge', 'sum', 'last']) types.push(await typeOf(restored, name));
    assert.deepEqual(types, ['float16', 'float32', 'float32', 'float16']);
    assert.ok((await errorOf(ort, model, restored, samples)) < (as === 'float16' ? 0.06 : 0.3));
    assert.deepEqual(warnings, []);
    await assert.rejects(compress(model, options), failure('INVALID_ARGUMENT', /needs samples/));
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
  const restored = await restoredAs(model, 'float16', 6, { keep: ['first'] });
  assert.ok(Buffer.from(restored).includes(Buffer.from(normal(128 * 256, 0.1, 1).buffer)));
  assert.equal((await tensorsIn(restored)).second.dtype, 'float16');
});

test('an update from a base of float32 restores halves', async () => {
  const model = twoLayers({ hidden: 4096 });
  const base = await compress(model, { bits: 6 });
  const whole = await restoredAs(model, 'float16', 6, { base, whole: true });
  assert.ok((await errorOf(ort, model, whole, samples)) < 0.04);
});

const gain = (name, value) => initializer(name, [128], new Float32Array(128).fill(value));
const square = (name, spread, seed) =>
  initializer(name, [128, 128], normal(128 * 128, spread, seed));

// In each, every layer's own result is small, and `big` is not.
const OVERFLOWS = {
  'a residual sum': [
    [
      node('Mul', ['m', 'gain'], ['a']),
      ...['a', 'b', 'c'].map((x, i) => node('Add', [x, x], [['b', 'c', 'big'][i]])),
    ],
    [gain('gain', 3500)],
  ],
  'a gated product': [
    [
      node('MatMul', ['m', 'up'], ['a']),
      node('Relu', ['a'], ['b']),
      node('Mul', ['a', 'b'], ['big']),
    ],
    [square('up', 15, 3)],
  ],
  'attention scores': [
    [
      node('MatMul', ['m', 'up'], ['a']),
      node('Transpose', ['a'], ['b']),
      node('MatMul', ['a', 'b'], ['scores']),
      node('Add', ['scores', 'm'], ['big']),
    ],
    [square('up', 3, 3)],
  ],
};

for (const [name, [nodes, initializers]] of Object.entries(OVERFLOWS)) {
  test(`${name} that would overflow stays float32`, async () => {
    const model = twoLayers({
      nodes: [
        node('MatMul', ['x', 'first'], ['m']),
        ...nodes,
        node('MatMul', ['big', 'second'], ['y']),
      ],
      initializers: [square('first', 0.1, 1), square('second', 1e-4, 2), ...initializers],
    });
    for (const [as, bits, cosine] of [
      ['float16', 8, 0.999],
      ['int4-float16', 3.5, 0.95],
    ]) {
      const restored = await restoredAs(model, as, bits);
      assert.equal(await typeOf(restored, 'big'), 'float32');
      const peaks = await peaksOfHalves(restored, ['m', ...nodes.map((one) => one[2][0])]);
      assert.ok(peaks.length > 0 && Math.max(...peaks) < 65536, `${Math.max(...peaks)}`);
      const { outputs } = await check(model, restored, { runtime: ort, samples });
      assert.ok(outputs[0].cosine > cosine, `${outputs[0].cosine}`);
    }
  });
}

test('a large input stays float32, and check shows the overflow of a model that never met one', async () => {
  const model = twoLayers({
    initializers: [
      initializer('first', [128, 256], normal(128 * 256, 1e-3)),
      weight('second', [256, 128], 2),
    ],
  });
  const large = rowSamples(16, 2).map(({ x }) => ({
    x: { ...x, data: x.data.map((value) => 4e4 * value) },
  }));
  const errorAfter = async (runs) =>
    (
      await check(model, await restoredAs(model, 'float16', 8, { runs }), {
        runtime: ort,
        samples: large,
      })
    ).outputs[0].relativeError;
  assert.ok((await errorAfter(large)) < 0.02);
  assert.ok(!((await errorAfter(samples)) < 1));
});

test('check rounds a half that lies between two nodes', async () => {
  const through = (to) =>
    onnxModel({
      shape: [1, 128],
      nodes: [
        node('Cast', ['x'], ['a'], { to }),
        node('Cast', ['large'], ['offset'], { to }),
        node('Add', ['a', 'offset'], ['b']),
        node('Sub', ['b', 'offset'], ['c']),
        node('Cast', ['c'], ['y'], { to: 1 }),
      ],
      initializers: [scalar('large', 1536)],
    });
  const { outputs } = await check(through(1), through(10), { runtime: ort, samples });
  // Between 1,024 and 2,048, halves are whole numbers.
  assert.ok(
    Math.abs(outputs[0].relativeError - Math.sqrt(1 / 12)) < 0.03,
    `${outputs[0].relativeError}`,
  );
});

for (const [name, type, nodes] of [
  [
    'rotary frequencies',
    7,
    [node('Mul', ['p', 'rates'], ['angle']), node('Sin', ['angle'], ['wave'])],
  ],
  [
    'frequencies of a float position',
    1,
    [node('Mul', ['p', 'rates'], ['angle']), node('Cos', ['angle'], ['wave'])],
  ],
  [
    'slopes',
    7,
    [
      node('Identity', ['rates'], ['slopes']),
      node('Mul', ['p', 'slopes'], ['far']),
      node('Floor', ['far'], ['whole']),
      node('Sub', ['far', 'whole'], ['wave']),
    ],
  ],
]) {
  test(`${name} hold far past the samples' positions`, async () => {
    const model = onnxModel({
      shape: [1, 1],
      inputType: type,
      nodes: [
        node('Cast', ['x'], ['p'], { to: 1 }),
        ...nodes,
        node('MatMul', ['wave', 'first'], ['y']),
      ],
      initializers: [
        initializer(
          'rates',
          [128],
          Float32Array.from({ length: 128 }, (_, i) => 0.97 ** i),
        ),
        square('first', 0.1, 1),
      ],
    });
    const at = (first) =>
      Array.from({ length: 16 }, (_, i) => ({
        x:
          type === 7
            ? { type: 'int64', data: BigInt64Array.of(BigInt(first + i)), dims: [1, 1] }
            : { type: 'float32', data: Float32Array.of(first + i), dims: [1, 1] },
      }));
    const restored = await restoredAs(model, 'float16', 12, { runs: at(1) });
    const { outputs } = await check(model, restored, { runtime: ort, samples: at(4001) });
    assert.ok(outputs[0].relativeError < 0.005, `${outputs[0].relativeError}`);
  });
}

test('released statistics, which have no ranges, give a model that is right and say what it lacks', async () => {
  const frozen = (name) => readFileSync(new URL(`../frozen/version-3/${name}`, import.meta.url));
  const model = await decompress(frozen('network.tpz'));
  const options = { bits: 6, as: 'float16', statistics: frozen('statistics.safetensors') };
  const { result, codes } = await warningsOf((more) => compress(model, { ...options, ...more }));
  assert.deepEqual(codes, ['NOT_CALIBRATED']);
  assert.equal((await tensorsIn(result)).first.dtype, 'float16');
});
