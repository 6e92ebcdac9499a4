// Each pass takes effect, and changes no result.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as peer from 'onnxruntime-web';
import { compress, decompress } from 'tensorpress';
import * as ours from 'tensorpress/run';
import { differenceOf, Graph, TYPES, tensor } from './graph.js';
import { relativeErrorOf, runAll } from './networks.js';
import { GRAPHS, resultsFor } from './target-graphs.js';

const waves = (dims, seed = 1) => tensor('float32', dims, (i) => Math.sin(seed * i * i + seed));
const codes = (dims) => tensor('int8', dims, (i) => Math.round(90 * Math.sin(i * i)));
const without = (pass) => ({
  enableProfiling: true,
  extra: { optimization: { disable_specified_optimizers: pass } },
});
const operatorsIn = (profile) => profile.map(({ operator }) => operator).sort();

/** Each builds on the input `x`, which is [1, 4, 6, 96]. Then come the operators that must be left. */
const CASES = [
  ['Identity', (g, x) => g.op('Relu', g.op('Identity', x)), ['Relu']],
  [
    'ConstantFolding',
    (g, x) => g.op('Max', [x, g.op('Exp', g.op('Transpose', g.constant(waves([96, 6]))))]),
    ['Max'],
  ],
  [
    'DynamicQuantization',
    (g, x) => {
      const [bytes, step, zero] = g.node('DynamicQuantizeLinear', [x], {}, 3);
      const sums = g.op('Cast', g.op('MatMulInteger', [bytes, g.constant(codes([96, 20])), zero]), {
        to: TYPES.float32,
      });
      return g.op('Mul', [sums, g.op('Mul', [step, g.scalar(0.01)])]);
    },
    ['DynamicQuantizeMatMul'],
  ],
  [
    'Normalization',
    (g, x) => {
      const mean = (of) => g.op('ReduceMean', [of, g.integers([-1])]);
      const centred = g.op('Sub', [x, mean(x)]);
      const deviation = g.op(
        'Sqrt',
        g.op('Add', [mean(g.op('Pow', [centred, g.scalar(2)])), g.scalar(1e-5)]),
      );
      return g.op('Add', [
        g.op('Mul', [g.op('Div', [centred, deviation]), g.constant(waves([96]))]),
        g.constant(waves([96], 2)),
      ]);
    },
    ['Normalization'],
  ],
  [
    'Attention',
    (g, x) => {
      const scores = g.op('Div', [
        g.op('MatMul', [x, g.op('Transpose', x, { perm: [0, 1, 3, 2] })]),
        g.scalar(10),
      ]);
      return g.op('MatMul', [g.op('Softmax', g.op('Add', [scores, g.input(waves([6]))])), x]);
    },
    ['Attention', 'Transpose'],
  ],
  [
    'Activations',
    (g, x) => {
      const cubic = g.op('Add', [
        x,
        g.op('Mul', [g.op('Pow', [x, g.scalar(3)]), g.scalar(0.044715)]),
      ]);
      const gate = g.op('Add', [
        g.op('Tanh', g.op('Mul', [cubic, g.scalar(Math.sqrt(2 / Math.PI))])),
        g.scalar(1),
      ]);
      return g.op('Mul', [g.op('Mul', [x, g.scalar(0.5)]), gate]);
    },
    ['Gelu'],
  ],
  [
    'LayerEpilogues',
    (g, x) => {
      const sums = g.op('Conv', [x, g.constant(waves([4, 4, 3, 3]))], { pads: [1, 1, 1, 1] });
      const normed = g.op('BatchNormalization', [
        sums,
        ...[1, 2, 3].map((seed) => g.constant(waves([4], seed))),
        g.constant(tensor('float32', [4], [1, 2, 3, 4])),
      ]);
      return g.op('Relu', g.op('Add', [normed, x]));
    },
    ['Conv'],
  ],
];

for (const [pass, build, left] of CASES) {
  test(pass, async () => {
    const graph = new Graph();
    graph.gives(build(graph, graph.input(waves([1, 4, 6, 96]))));
    const [fused, plain] = [
      await graph.runOn(ours, without('')),
      await graph.runOn(ours, without(pass)),
    ];
    assert.deepEqual(operatorsIn(fused.profile), left);
    assert.ok(plain.profile.length > left.length);
    assert.equal(differenceOf(fused, plain, 1e-5), undefined);
  });
}

test('IntegerWeights: they are multiplied as integers, which is nearly exact', async () => {
  const graph = new Graph();
  const weights = graph.op('DequantizeLinear', [
    graph.constant(codes([96, 64])),
    graph.scalar(0.01),
  ]);
  graph.gives(graph.op('MatMul', [graph.input(waves([6, 96])), weights]));
  const [integers, floats] = [
    await graph.runOn(ours),
    await graph.runOn(ours, without('IntegerWeights')),
  ];
  assert.equal(differenceOf(integers, floats, 1e-4), undefined);
  assert.notEqual(differenceOf(integers, floats, 1e-6), undefined);
});

test('TokenScaling: what --as int8 writes for a layer is one kernel', async () => {
  const [{ model, runs }] = Object.values(GRAPHS);
  const restored = await decompress(await compress(model, { bits: 6, as: 'int8' }));
  const results = [];
  for (const pass of ['', 'TokenScaling']) {
    const session = await ours.InferenceSession.create(restored, without(pass));
    results.push([[await session.run(runs[0])], operatorsIn(session.endProfiling())]);
  }
  assert.deepEqual(results[0][1], ['DynamicQuantizeMatMul']);
  assert.ok(results[1][1].includes('ReduceMax'));
  // A row's largest input lies halfway between two codes, and may round either way.
  assert.ok(relativeErrorOf(results[1][0], results[0][0]) < 3e-3);
});

test('what depends only on shapes is worked out again only when they change', async () => {
  const graph = new Graph();
  const x = graph.input(waves([3]), { name: 'x' });
  const places = graph.op('Range', [
    graph.scalar(0, 'int64'),
    graph.op('Squeeze', graph.op('Shape', x)),
    graph.scalar(1, 'int64'),
  ]);
  graph.gives(graph.op('Add', [x, graph.op('Cast', places, { to: TYPES.float32 })]));
  const session = await ours.InferenceSession.create(graph.model(), { enableProfiling: true });
  for (const length of [3, 3, 5, 5, 5, 3]) {
    const [y] = Object.values(await session.run({ x: tensor('float32', [length], () => 10) }));
    assert.deepEqual(
      [...y.data],
      Array.from({ length }, (_, i) => 10 + i),
    );
  }
  const calls = Object.fromEntries(
    session.endProfiling().map(({ operator, calls }) => [operator, calls]),
  );
  assert.deepEqual([calls.Add, calls.Range], [6, 3]);
});

for (const [name, graph] of Object.entries(GRAPHS)) {
  test(`${name}: it runs what every target writes`, async () => {
    const expected = await runAll(peer, graph.model, graph.runs);
    for (const { name, limit, model } of await resultsFor(graph, undefined)) {
      const error = relativeErrorOf(expected, await runAll(ours, model, graph.runs));
      assert.ok(error < limit, `${name}: ${error}`);
    }
  });
}
