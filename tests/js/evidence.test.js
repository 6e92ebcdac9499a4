// A gate must not pass a ruined model, whatever its outputs look like.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import fc from 'fast-check';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress, inspect, tune } from 'tensorpress';
import { relativeErrorOf, rowSamples, runAll, twoLayers, weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { npy } from './samples.js';
import { cli, failure, normal, safetensors, scratchFolder } from './support.js';

const CLASSES = 48;
const samples = rowSamples(48);
const floats = (name, length, valueAt) =>
  initializer(
    name,
    [length],
    Float32Array.from({ length }, (_, i) => valueAt(i)),
  );
const integers = (name, ...values) =>
  initializer(name, [values.length], BigInt64Array.from(values, BigInt));

/** `nodes` go from the scores `s` to the outputs. */
const headed = (nodes, constants = [], outputs = { y: 1 }) =>
  onnxModel({
    shape: [0, 128],
    nodes: [
      node('MatMul', ['x', 'first'], ['m']),
      node('Relu', ['m'], ['r']),
      node('MatMul', ['r', 'second'], ['s']),
      ...nodes,
    ],
    initializers: [
      weight('first', [128, 256], 1),
      weight('second', [256, CLASSES], 2),
      ...constants,
    ],
    outputs,
  });

const plain = headed([node('Identity', ['s'], ['y'])]);
const errorOf = async (model, options, more) => {
  const { outputs } = await check(model, await compress(model, options), {
    runtime: ort,
    samples,
    ...more,
  });
  return Math.max(...outputs.map(({ relativeError }) => relativeError));
};

/** Each goes from the value `a` to the value `b`, and keeps the scores' order within their own places. */
const HEADS = {
  mask: (a, b, size) => [
    [node('Add', [a, `${b}c`], [b])],
    floats(`${b}c`, CLASSES, (i) => (i % 7 ? 0 : -(size ** 3))),
  ],
  movingMask: (a, b, size) => [
    [
      node('Slice', ['x', `${b}from`, `${b}to`, `${b}axis`], [`${b}x`]),
      node('Sign', [`${b}x`], [`${b}s`]),
      node('Relu', [`${b}s`], [`${b}r`]),
      node('Mul', [`${b}r`, `${b}c`], [`${b}m`]),
      node('Add', [a, `${b}m`], [b]),
    ],
    floats(`${b}c`, 1, () => -1e4 * size),
    integers(`${b}from`, 0),
    integers(`${b}to`, CLASSES),
    integers(`${b}axis`, 1),
  ],
  offset: (a, b, size) => [
    [node('Add', [a, `${b}c`], [b])],
    floats(`${b}c`, CLASSES, (i) => size * (1 + (i % 3))),
  ],
  movingOffset: (a, b, size) => [
    [
      node('ReduceMean', ['x'], [`${b}x`], { axes: [1] }),
      node('Mul', [`${b}x`, `${b}c`], [`${b}m`]),
      node('Add', [a, `${b}m`], [b]),
    ],
    floats(`${b}c`, 1, () => 10 * size),
  ],
  scale: (a, b, size) => [[node('Mul', [a, `${b}c`], [b])], floats(`${b}c`, 1, () => 1 / size)],
};

/** Each ends in the outputs. */
const ENDS = {
  none: (a) => [[node('Identity', [a], ['y'])]],
  sigmoid: (a) => [[node('Sigmoid', [a], ['y'])]],
  softmax: (a) => [[node('Softmax', [a], ['y'])]],
  boxes: (a, size) => [
    [node('Mul', ['x', 'pixels'], ['boxes']), node('Concat', ['boxes', a], ['y'], { axis: 1 })],
    floats('pixels', 1, () => size),
  ],
  boxesAndScores: (a, size) => [
    [
      node('Mul', ['x', 'pixels'], ['boxes']),
      node('Sigmoid', [a], ['p']),
      node('Concat', ['p', 'boxes'], ['y'], { axis: 1 }),
    ],
    floats('pixels', 1, () => size),
  ],
  topK: (a) => [[node('TopK', [a, 'k'], ['y', 'labels'])], integers('k', 3)],
  threshold: (a) => [[node('Greater', [a, 'limit'], ['y'])], floats('limit', 1, () => 2.5)],
  found: (a) => [
    [
      node('Greater', [a, 'limit'], ['g']),
      node('NonZero', ['g'], ['places']),
      node('Cast', ['places'], ['y'], { to: 1 }),
    ],
    floats('limit', 1, () => 2),
  ],
};

test('whatever the head, a gate either refuses or sees the error of the scores behind it', async () => {
  const size = fc.constantFrom(10, 100, 1000);
  const head = fc.record({ kind: fc.constantFrom(...Object.keys(HEADS)), size });
  const verdicts = { refused: 0, seen: 0 };
  await fc.assert(
    fc.asyncProperty(
      fc.array(head, { maxLength: 2 }),
      fc.constantFrom(...Object.keys(ENDS)),
      size,
      fc.constantFrom(1, 2, 3),
      async (heads, end, endSize, bits) => {
        // A sigmoid that is stuck at 0 or 1 hides the scores from their user too.
        fc.pre(!(/sigmoid|Scores/.test(end) && heads.some(({ kind }) => /offset/i.test(kind))));
        const steps = heads.map(({ kind, size }, i) =>
          HEADS[kind](i ? `h${i}` : 's', `h${i + 1}`, size),
        );
        const parts = [...steps, ENDS[end](heads.length ? `h${heads.length}` : 's', endSize)];
        const outputs = { threshold: { y: 9 }, topK: { y: 1, labels: 7 } }[end] ?? { y: 1 };
        const model = headed(
          parts.flatMap(([nodes]) => nodes),
          parts.flatMap(([, ...constants]) => constants),
          outputs,
        );
        const candidate = await decompress(await compress(model, { bits }));
        const stated = await check(model, candidate, { runtime: ort, samples }).then(
          (result) => Math.max(...result.outputs.map(({ relativeError }) => relativeError)),
          (error) => assert.match(error.message, /no evidence/),
        );
        // The head may hide the scores altogether. Then nothing that a user sees has changed.
        const [expected, actual] = [
          await runAll(ort, model, samples),
          await runAll(ort, candidate, samples),
        ];
        const changed = expected.filter(
          ({ y }, i) => String(y.data) !== String(actual[i].y.data),
        ).length;
        verdicts[stated === undefined ? 'refused' : 'seen']++;
        if (stated === undefined || changed < samples.length / 2) return;
        const real = await errorOf(plain, { bits });
        assert.ok(stated > real / 4, `${stated} is stated, and the scores are off by ${real}`);
      },
    ),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 120) },
  );
  assert.ok(verdicts.seen > 3 * verdicts.refused, JSON.stringify(verdicts));
});

test('masks and offsets leave the error that of the plain model', async () => {
  const expected = await errorOf(plain, { bits: 4 });
  for (const kind of ['mask', 'movingMask', 'offset', 'movingOffset']) {
    const [nodes, ...constants] = HEADS[kind]('s', 'y', 1000);
    const ratio = (await errorOf(headed(nodes, constants), { bits: 4 })) / expected;
    assert.ok(ratio > 0.9 && ratio < 1.35, `${kind}: ${ratio}`);
  }
});

test('chances that are sure of themselves are no offset, in a map or in rows of classes', async () => {
  const SIDE = 24;
  const [own, shared] = [normal(128 * SIDE * SIDE, 0.3), normal(128, 6, 7)];
  const isInLine = (i) => i >= 8 * SIDE && i < 16 * SIDE && i % SIDE >= 6 && i % SIDE < 18;
  const heads = {
    // Like a line of text that some pictures have, with zeros around it.
    Sigmoid: {
      weightAt: (input, i) => (isInLine(i) ? shared[input] : 0),
      biasAt: (i) => (isInLine(i) ? -50 : -20),
    },
    // Like its letters, of which the first is always blank.
    Softmax: { weightAt: () => 0, biasAt: (i) => (i === 0 ? 12 : 0) },
  };
  for (const [op, { weightAt, biasAt }] of Object.entries(heads)) {
    const weights = own.map(
      (value, at) => value + weightAt(Math.floor(at / SIDE ** 2), at % SIDE ** 2),
    );
    const model = twoLayers({
      nodes: [
        node('MatMul', ['x', 'w'], ['m']),
        node('Add', ['m', 'bias'], ['s']),
        node('Reshape', ['s', 'square'], ['map']),
        node(op, ['map'], ['y'], op === 'Softmax' ? { axis: 2 } : {}),
      ],
      initializers: [
        initializer('w', [128, SIDE * SIDE], weights),
        floats('bias', SIDE * SIDE, biasAt),
        integers('square', 1, SIDE, SIDE),
      ],
    });
    const naive = relativeErrorOf(
      await runAll(ort, model, samples),
      await runAll(ort, await decompress(await compress(model, { bits: 4 })), samples),
    );
    const ratio = (await errorOf(model, { bits: 4 })) / naive;
    assert.ok(ratio > 0.99 && ratio < 1.5, `${op}: ${ratio}`);
  }
});

test('scores beside boxes count by themselves, and get their bits', async () => {
  const model = twoLayers({
    nodes: [
      node('MatMul', ['x', 'forBoxes'], ['b']),
      node('Mul', ['b', 'pixels'], ['boxes']),
      node('MatMul', ['x', 'forScores'], ['scores']),
      node('Concat', ['boxes', 'scores'], ['y'], { axis: 1 }),
    ],
    initializers: [
      weight('forBoxes', [128, 64], 1),
      weight('forScores', [128, 64], 2),
      floats('pixels', 1, () => 500),
    ],
  });
  const statistics = await calibrate(model, { runtime: ort, samples });
  const plan = await tune(model, { runtime: ort, samples, statistics, maxError: 0.05 });
  const others = rowSamples(64, 1);
  const [expected, actual] = [
    await runAll(ort, model, others),
    await runAll(ort, await decompress(await compress(model, { plan, statistics })), others),
  ];
  const error = relativeErrorOf(expected, actual, (i) => i >= 64);
  assert.ok(error > 0.035 && error < 0.05, `${error}`);
  // Among few samples, the box that happens to be smallest is no group of its own.
  const few = await check(model, await compress(model, { plan, statistics }), {
    runtime: ort,
    samples,
    heldOut: true,
  });
  assert.ok(few.outputs[0].relativeError < 1.3 * error, `${few.outputs[0].relativeError}`);
});

test('kl is that of a naive loop, and the margin shrinks with more samples', async () => {
  const candidate = await decompress(await compress(plain, { bits: 3 }));
  const oddsOf = ({ y }) => {
    const total = y.data.reduce((sum, value) => sum + Math.exp(value), 0);
    return Array.from(y.data, (value) => Math.exp(value) / total);
  };
  const [p, q] = [
    (await runAll(ort, plain, samples)).flatMap(oddsOf),
    (await runAll(ort, candidate, samples)).flatMap(oddsOf),
  ];
  const kl = p.reduce((sum, odds, i) => sum + odds * Math.log(odds / q[i]), 0) / samples.length;
  const outputOn = async (some) =>
    (await check(plain, candidate, { runtime: ort, samples: some })).outputs[0];
  const [few, many] = [await outputOn(samples.slice(0, 4)), await outputOn(samples)];
  assert.ok(Math.abs(many.kl / kl - 1) < 1e-3);
  assert.ok(
    few.margin > 2 * many.margin &&
      Math.abs(few.relativeError - many.relativeError) < few.margin + many.margin,
  );
});

test('no evidence is a failure that names its cause', async () => {
  const zeros = Array(16).fill({ x: [Array(128).fill(0)] });
  const barelyVarying = samples.map(({ x }) => ({
    x: { ...x, data: x.data.map((noise, i) => samples[0].x.data[i] + 1e-5 * noise) },
  }));
  const findsNothing = headed(
    ...(([nodes]) => [nodes, [floats('limit', 1, () => 1e3)]])(ENDS.found('s')),
  );
  const constant = headed(
    [node('Mul', ['s', 'zero'], ['z']), node('Abs', ['z'], ['y'])],
    [floats('zero', 1, () => 0)],
  );
  for (const [model, given, cause] of [
    [plain, zeros, /all zeros/],
    [plain, Array(16).fill(samples[0]), /copies of one/],
    [plain, barelyVarying, /barely differ/],
    [findsNothing, samples, /empty on every sample/],
    [constant, samples, /the same on all \d+/],
  ]) {
    const inputs = { runtime: ort, samples: given };
    await assert.rejects(check(model, model, inputs), failure('INVALID_ARGUMENT', cause));
    await assert.rejects(
      tune(model, { ...inputs, maxError: 0.05 }),
      failure('INVALID_ARGUMENT', cause),
    );
    await calibrate(model, inputs);
  }
});

test('a sample that was fitted to, or a copy of one, is never held out', async () => {
  const doubled = samples.slice(0, 16).flatMap((sample) => [sample, sample]);
  const inputs = { runtime: ort, samples: doubled };
  assert.equal((await check(plain, plain, { ...inputs, heldOut: true })).samples, 4);
  const statistics = await calibrate(plain, inputs);
  await assert.rejects(
    tune(plain, { runtime: ort, samples: samples.slice(2, 6), statistics, maxError: 0.1 }),
    failure('INVALID_ARGUMENT', /fitted to all/),
  );
});

test('a measure that passes a ruined model is refused', async () => {
  const residual = twoLayers({
    nodes: [
      node('MatMul', ['x', 'w'], ['m']),
      node('Mul', ['m', 'little'], ['r']),
      node('Add', ['x', 'r'], ['y']),
    ],
    initializers: [weight('w', [128, 128], 1), floats('little', 1, () => 1e-3)],
  });
  const cannotTell = failure('INVALID_ARGUMENT', /can't tell a good model from a ruined one/);
  await assert.rejects(tune(residual, { runtime: ort, samples, maxError: 0.05 }), cannotTell);
  await assert.rejects(tune(plain, { evaluate: () => 0, maxError: 0.05 }), cannotTell);
  assert.equal(
    (
      await inspect(
        await compress(residual, {
          plan: await tune(residual, { runtime: ort, samples, maxError: 1e-4 }),
        }),
      )
    ).lossless,
    false,
  );
});

test('an input is a cache by what the graph does with it', async () => {
  const forecaster = twoLayers({
    inputName: 'past_values',
    nodes: [node('MatMul', ['past_values', 'first'], ['y'])],
    initializers: [weight('first', [128, 128], 1)],
  });
  assert.ok((await errorOf(forecaster, { bits: 4 })) > 0.03);

  const attention = {
    ...node(
      'GroupQueryAttention',
      ['qkv', '', '', 'keys', 'values', 'last', 'total'],
      ['y', 'present.0', 'present.1'],
      { num_heads: 4, kv_num_heads: 2 },
    ),
    7: 'com.microsoft',
  };
  const cache = [1, ['batch_size', 2, 'past_sequence_length', 'kv_cache_dim']];
  const decoder = onnxModel({
    shape: [1, 2, 64],
    moreInputs: { keys: cache, values: cache },
    nodes: [
      node('MatMul', ['x', 'w'], ['qkv']),
      node('Cast', ['one'], ['last'], { to: 6 }),
      node('Cast', ['two'], ['total'], { to: 6 }),
      attention,
    ],
    initializers: [weight('w', [64, 128], 1), integers('one', 1), integers('two', 2)],
    outputs: { y: 1, 'present.0': 1, 'present.1': 1 },
  });
  const given = samples.map(({ x }) => ({ x: x.data }));
  assert.ok((await errorOf(decoder, { bits: 4 }, { samples: given })) > 0.03);
  // As transformers.js makes a cache: a size that is open counts as 0.
  const emptyCache = ({ inputMetadata }) =>
    new ort.Tensor(
      'float32',
      [],
      [1, ...inputMetadata[1].shape.slice(1).map((size) => Number(size) || 0)],
    );
  async function* app(host) {
    const session = await host.session('');
    for (const { x } of given) {
      const [keys, values] = [emptyCache(session), emptyCache(session)];
      yield (await session.run({ x: new ort.Tensor(x, [1, 2, 64]), keys, values })).y;
    }
  }
  assert.ok((await errorOf(decoder, { bits: 4 }, { samples: undefined, app })) > 0.03);
  const restored = await decompress(await compress(decoder, { bits: 4, as: 'int4' }));
  assert.deepEqual(emptyCache(await ort.InferenceSession.create(restored)).dims, [1, 2, 0, 16]);
  assert.equal(
    (await check(decoder, decoder, { runtime: ort, samples: given, outputs: ['present*'] })).outputs
      .length,
    2,
  );
  await assert.rejects(
    check(decoder, decoder, { runtime: ort, samples: given, outputs: ['z'] }),
    failure('INVALID_ARGUMENT', /"z" matches none of y/),
  );
});

test('samples are never changed silently', async () => {
  const model = onnxModel({
    shape: [0, 128],
    moreInputs: { ids: [7, [0, 1]] },
    nodes: [node('Gather', ['table', 'ids'], ['rows']), node('Add', ['x', 'rows'], ['y'])],
    initializers: [weight('table', [16, 128], 1)],
  });
  const x = ['F32', [6, 128], normal(768)];
  const run = (ids, more) =>
    check(model, model, { runtime: ort, samples: safetensors({ x, ids, ...more }) });
  await assert.rejects(
    run(['I32', [4, 1], Int32Array.of(1, 2, 3, 4)]),
    failure('INVALID_ARGUMENT', /"x" has 6, "ids" has 4/),
  );
  await assert.rejects(
    run(['F32', [6, 1], Float32Array.of(1, 2, 2.5, 4, 5, 6)]),
    failure('INVALID_ARGUMENT', /2.5, which is no int64/),
  );
  const whole = ['F32', [6, 1], Float32Array.of(1, 2, 3, 4, 5, 6)];
  assert.equal((await run(whole, { names: ['F8_E4M3', [6], new Uint8Array(6)] })).samples, 6);
});

test('the verdict has a line for each candidate, with the caches folded', async (t) => {
  const path = scratchFolder(t);
  const caches = ['present.0.key', 'present.0.value', 'present.1.key'];
  const model = headed(
    [node('Identity', ['s'], ['logits']), ...caches.map((name) => node('Identity', ['m'], [name]))],
    [],
    Object.fromEntries(['logits', ...caches].map((name) => [name, 1])),
  );
  writeFileSync(path('m.onnx'), model);
  for (const bits of [3, 5]) writeFileSync(path(`${bits}.tpz`), await compress(model, { bits }));
  writeFileSync(path('x.npy'), npy(normal(32 * 128, 1), '32,128'));
  const run = (...args) =>
    cli(['check', 'm.onnx', '3.tpz', '5.tpz', '--samples', 'x.npy', ...args], { cwd: path() });
  const { out, err } = run();
  assert.equal(err, '');
  assert.match(
    out,
    /^On 32 samples:\n.*\n3\.tpz +logits +worse than 5\.tpz .* ± .*\n5\.tpz +logits +better than 3\.tpz/,
  );
  assert.equal(out.match(/the worst of 3 caches/g).length, 2);
  assert.doesNotMatch(run('--output', 'logits').out, /cache|e\+/);
  assert.match(run('--max-error', '5').err, /can't tell/);
});
