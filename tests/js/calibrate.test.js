// Calibration and checking, on small models that onnxruntime runs.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress, inspect, openModel } from 'tensorpress';
import { correlatedSamples, twoLayers, weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { npy } from './samples.js';
import {
  assertBytes,
  cli,
  failure,
  normal,
  safetensors,
  scratchFolder,
  warningsOf,
} from './support.js';

const model = twoLayers();
const [samples, unseen] = [correlatedSamples(64), correlatedSamples(16, 128, 500)];
const statistics = await calibrate(model, { runtime: ort, samples });
const outputsOf = async (candidate, original = model, given = unseen) =>
  (await check(original, candidate, { runtime: ort, samples: given })).outputs;
const errorWith = async (options) =>
  (await outputsOf(await compress(model, { bits: 4, ...options })))[0].relativeError;

test('the covariance is that of a naive loop over the samples that are not held out', async () => {
  // No two have one shape, so none can lend its values to a shifted copy of another.
  const distinct = samples.slice(0, 9);
  const statistics = await calibrate(model, { runtime: ort, samples: distinct });
  const rows = distinct
    .filter((_, i) => i !== 1 && i !== 6)
    .flatMap(({ x }) =>
      Array.from({ length: x.dims[0] }, (_, row) => x.data.subarray(128 * row, 128 * row + 128)),
    );
  const { data } = await (await openModel(statistics)).get('first.covariance_half');
  for (const [i, j] of [
    [0, 0],
    [100, 3],
    [127, 126],
  ]) {
    const expected = rows.reduce((total, row) => total + row[i] * row[j], 0) / rows.length;
    const stored = data[(i * (i + 1)) / 2 + j];
    assert.ok(Math.abs(stored - expected) < 1e-3, `${stored} for ${expected}`);
  }
});

test('statistics cut the error on unseen inputs, and never add to it', async () => {
  const dataFree = await errorWith({});
  assert.ok((await errorWith({ statistics })) < 0.7 * dataFree);
  for (const count of [1, 4])
    assert.ok(
      (await errorWith({
        statistics: await calibrate(model, { runtime: ort, samples: samples.slice(0, count) }),
      })) <
        1.05 * dataFree,
    );
});

test('statistics of another model are refused by name and by shape', async () => {
  await assert.rejects(
    compress(twoLayers({ hidden: 64 }), { bits: 4, statistics }),
    failure('INVALID_ARGUMENT', /another model: "first" has shape/),
  );
  await assert.rejects(
    compress(safetensors({ w: ['F32', [64, 64], normal(4096)] }), { bits: 4, statistics }),
    failure('INVALID_ARGUMENT', /no tensor "first"/),
  );
});

test("check's figures are those of a naive loop", async () => {
  const packed = await compress(model, { bits: 3 });
  const sessions = [
    await ort.InferenceSession.create(model),
    await ort.InferenceSession.create(await decompress(packed)),
  ];
  const errors = [];
  for (const { x } of unseen) {
    const [a, b] = await Promise.all(
      sessions.map(
        async (session) => (await session.run({ x: new ort.Tensor(x.data, x.dims) })).y.data,
      ),
    );
    errors.push({
      noise: a.reduce((total, value, i) => total + (value - b[i]) ** 2, 0),
      signal: Math.hypot(...a) ** 2,
    });
  }
  const total = (key) => errors.reduce((sum, error) => sum + error[key], 0);
  const shares = errors.map(({ noise, signal }) => noise / signal);
  const [output] = await outputsOf(packed);
  assert.ok(Math.abs(output.relativeError - Math.sqrt(total('noise') / total('signal'))) < 1e-5);
  assert.equal(output.worstSample, shares.indexOf(Math.max(...shares)));
  assert.ok(output.cosine > 0.97 && output.cosine < 1 && output.top1Agreement < 1);
});

test('a small output counts by itself, NaN is never an error of 0, and noise is the same in both models', async () => {
  const withSmall = (factor) =>
    onnxModel({
      shape: [0, 128],
      nodes: [
        node('RandomNormalLike', ['x'], ['noise']),
        node('Add', ['x', 'noise'], ['y']),
        node('Mul', ['x', 'factor'], ['small']),
      ],
      initializers: [initializer('factor', [1], Float32Array.of(factor))],
      outputs: { y: 1, small: 1 },
    });
  const errorsAt = async (factor) =>
    (await outputsOf(withSmall(factor), withSmall(1e-6))).map(({ relativeError }) =>
      relativeError.toFixed(3),
    );
  assert.deepEqual(await errorsAt(2e-7), ['0.000', '0.800']);
  assert.ok(!((await errorsAt(Number.NaN))[1] < 1e9));
  await assert.rejects(
    outputsOf(withSmall(1), withSmall(Number.NaN)),
    failure('INVALID_ARGUMENT', /NaN/),
  );
});

test("an output whose length changes is judged by the layers' errors, and text by its matches", async () => {
  const varying = onnxModel({
    shape: [0, 128],
    nodes: [
      node('MatMul', ['x', 'w'], ['m']),
      node('Relu', ['m'], ['r']),
      node('NonZero', ['r'], ['places']),
      node('Cast', ['places'], ['y'], { to: 1 }),
      node('ArgMax', ['m'], ['best'], { axis: 1 }),
      node('Cast', ['best'], ['label'], { to: 8 }),
    ],
    initializers: [weight('w', [128, 128], 1)],
    outputs: { y: 1, label: 8 },
  });
  const packed = await compress(varying, { bits: 3 });
  const [y, label] = await outputsOf(packed, varying);
  assert.ok(
    y.lengthChanged && y.relativeError > 0.08 && y.relativeError < 0.2,
    `${y.relativeError}`,
  );
  const [asInt8] = await outputsOf(await compress(varying, { bits: 3, as: 'int8' }), varying);
  assert.ok(Math.abs(asInt8.relativeError / y.relativeError - 1) < 0.2, `${asInt8.relativeError}`);
  assert.ok(label.top1Agreement > 0.4 && label.top1Agreement < 1);
  assert.deepEqual(
    (await warningsOf((options) => calibrate(varying, { ...options, runtime: ort, samples })))
      .codes,
    ['LENGTH_CHANGES'],
  );
});

test("samples that don't fit list the model's inputs", async () => {
  for (const wrong of [[], [{ a: [1], b: [2] }], correlatedSamples(1, 64)])
    await assert.rejects(
      calibrate(model, { runtime: ort, samples: wrong }),
      failure('INVALID_ARGUMENT', /The model takes x.*float32.*128/),
    );
});

test('the command takes samples in each form, reports on held-out ones, and is a gate', async (t) => {
  const path = scratchFolder(t);
  const run = (...args) =>
    cli(args.map((arg) => (/^[a-z]+\.[a-z.]+$|^arrays$/.test(arg) ? path(arg) : arg)));
  writeFileSync(path('m.onnx'), model);
  const rowsOf = ({ data, dims }) =>
    Array.from({ length: dims[0] }, (_, row) => [...data.subarray(128 * row, 128 * row + 128)]);
  const lists = samples.slice(0, 20).map(({ x }) => ({ x: rowsOf(x) }));
  writeFileSync(path('s.jsonl'), lists.map((feeds) => JSON.stringify(feeds)).join('\n'));
  writeFileSync(
    path('s.mjs'),
    `export default async function* () { yield* ${JSON.stringify(lists)}; }`,
  );
  mkdirSync(path('arrays'));
  for (const [i, { x }] of samples.slice(0, 20).entries())
    writeFileSync(path('arrays', `${10 + i}.npy`), npy(x.data, x.dims.join()));
  for (const form of ['s.jsonl', 's.mjs', 'arrays']) {
    assert.match(
      run('calibrate', 'm.onnx', '--samples', form, '-o', 'stats.safetensors', '--force').out,
      /from 20 samples/,
    );
  }
  run('compress', 'm.onnx', '--bits', '4', '--statistics', 'stats.safetensors', '-o', 'a.tpz');
  const direct = JSON.parse(
    run('compress', 'm.onnx', '--bits', '4', '--calibrate', 's.jsonl', '-o', 'b.tpz', '--json').out,
  );
  assertBytes(readFileSync(path('a.tpz')), readFileSync(path('b.tpz')));
  assert.deepEqual([direct.check.samples, direct.check.heldOut], [6, true]);

  const within = JSON.parse(
    run(
      'compress',
      'm.onnx',
      '--max-error',
      '0.02',
      '--calibrate',
      's.jsonl',
      '-o',
      'c.tpz',
      '--json',
    ).out,
  );
  const [{ relativeError, margin }] = within.check.outputs;
  assert.ok(relativeError + margin <= 0.02 && relativeError > 0.008, String(relativeError));
  assert.equal((await inspect(readFileSync(path('c.tpz')))).lossless, false);
  const both = run(
    'compress',
    'm.onnx',
    '--max-error',
    '0.02',
    '--size',
    '20kB',
    '--calibrate',
    's.jsonl',
    '-o',
    'd.tpz',
  );
  assert.deepEqual([both.status, /above 0.02/.test(both.err)], [1, true]);

  const gate = (limit) =>
    run('check', 'm.onnx', 'a.tpz', 'c.tpz', '--samples', 's.mjs', '--max-error', limit);
  assert.deepEqual([gate('0.5').status, gate('0.025').status], [0, 1]);
  assert.match(gate('0.025').out, /a\.tpz +y +worse than .*\n.*c\.tpz +y +better than /);
});

test('layers with the same inputs have them stored once, and both get feedback', async () => {
  const forked = onnxModel({
    shape: [0, 128],
    nodes: [node('MatMul', ['x', 'a'], ['y']), node('MatMul', ['x', 'b'], ['z'])],
    initializers: [weight('a', [128, 128], 1), weight('b', [128, 128], 2)],
    outputs: { y: 1, z: 1 },
  });
  const own = await calibrate(forked, { runtime: ort, samples });
  assert.deepEqual(
    (await openModel(own)).names.filter((name) => /covariance|inputs_of/.test(name)),
    ['a.covariance_half', 'b.inputs_of'],
  );
  const dataFree = await outputsOf(await compress(forked, { bits: 4 }), forked);
  for (const [i, { relativeError }] of (
    await outputsOf(await compress(forked, { bits: 4, statistics: own }), forked)
  ).entries())
    assert.ok(relativeError < 0.7 * dataFree[i].relativeError);
});

test('statistics do not leak into another graph with the same names', async () => {
  const other = twoLayers({
    initializers: [weight('first', [128, 256], 8), weight('second', [256, 128], 9)],
  });
  const files = { 'a.onnx': model, 'b.onnx': other };
  const plan = { version: 1, shaped: true, steps: { 'a.onnx:first': 0.2, 'b.onnx:first': 0.2 } };
  const [dataFree, fitted] = [
    await compress(files, { plan }),
    await compress(files, { plan: { ...plan, calibrated: true }, statistics }),
  ];
  assertBytes(fitted['b.onnx'], dataFree['b.onnx']);
  assert.notDeepEqual(fitted['a.onnx'], dataFree['a.onnx']);
});

test('compress takes the statistics of a model that has no layer to gather', async () => {
  const bare = onnxModel({
    shape: [0, 128],
    nodes: [node('Einsum', ['x', 'w'], ['y'], { equation: 'ni,io->no' })],
    initializers: [weight('w', [128, 128], 1)],
  });
  const zeros = [{ x: [Array(128).fill(0)] }];
  const packed = await compress(bare, {
    bits: 4,
    statistics: await calibrate(bare, { runtime: ort, samples: zeros }),
  });
  assert.equal((await inspect(packed)).lossless, false);
});

test('a table that is only added is quantized once samples vouch for it', async () => {
  const withTable = twoLayers({
    shape: [16, 128],
    nodes: [node('Add', ['x', 'positions'], ['a']), node('MatMul', ['a', 'w'], ['y'])],
    initializers: [weight('positions', [16, 128], 1), weight('w', [128, 128], 2)],
  });
  const given = Array.from({ length: 16 }, (_, i) => ({ x: normal(2048, 1, i) }));
  const own = await calibrate(withTable, { runtime: ort, samples: given });
  const stepOf = async (options) =>
    (await inspect(await compress(withTable, { bits: 4, ...options }))).tensors[0].step;
  assert.deepEqual([await stepOf(), (await stepOf({ statistics: own })) > 0], [undefined, true]);
});
