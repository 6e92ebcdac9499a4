// A quality goal holds on inputs that the job has never seen, or the job is refused.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress, tune } from 'tensorpress';
import { correlatedSamples, errorOf, rowSamples, twoLayers, weight } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { npy } from './samples.js';
import { cli, failure, normal, random, scratchFolder } from './support.js';

const model = twoLayers();
const classifier = onnxModel({
  shape: [0, 128],
  nodes: [node('MatMul', ['x', 'first'], ['m']), node('MatMul', ['m', 'head'], ['logits'])],
  initializers: [weight('first', [128, 256], 1), weight('head', [256, 2], 2)],
  outputs: { logits: 1 },
});
const roundedTo = async (bits, original = model) => decompress(await compress(original, { bits }));

async function tunedOn(original, samples, goal) {
  const inputs = { runtime: ort, samples };
  const statistics = await calibrate(original, inputs);
  const plan = await tune(original, { ...inputs, statistics, ...goal });
  return decompress(await compress(original, { plan, statistics }));
}

/** Runs commands in a folder with these files, and with 200 samples in x.npy. */
function commandWith(t, files) {
  const path = scratchFolder(t);
  for (const [name, bytes] of Object.entries({
    'x.npy': npy(normal(200 * 128, 1), '200,128'),
    ...files,
  }))
    writeFileSync(path(name), bytes);
  return { path, run: (line) => cli(line.split(' '), { cwd: path() }) };
}

// A decoder gets its text in very short runs.
for (const { count, length, vocabulary } of [
  { count: 48, length: 16, vocabulary: 400 },
  { count: 200, length: 2, vocabulary: 40 },
]) {
  test(`a rival or an error is met on other words than the samples', with ${length} in a run`, async () => {
    const words = onnxModel({
      inputName: 'ids',
      inputType: 7,
      shape: [0],
      nodes: [node('Gather', ['table', 'ids'], ['rows']), node('MatMul', ['rows', 'w'], ['y'])],
      initializers: [weight('table', [4096, 64], 1), weight('w', [64, 128], 2)],
    });
    const next = random(1);
    /** `isOther` says which of all tokens are about something else. */
    const texts = (isOther) =>
      Array.from({ length: count }, (_, text) => {
        const data = BigInt64Array.from({ length }, (_, i) =>
          BigInt((isOther(text * length + i) ? 2000 : 3600) + Math.floor(vocabulary * next())),
        );
        return { ids: { type: 'int64', data, dims: [length] } };
      });
    // Real texts on another topic still share most of their words with the samples.
    const [own, mixed] = [texts(() => false), texts((token) => token % 4 === 0)];
    const match = await roundedTo(5, words);
    const limit = await errorOf(ort, words, match, mixed);
    for (const goal of [{ match }, { maxError: limit }]) {
      const error = await errorOf(ort, words, await tunedOn(words, own, goal), mixed);
      // The shifted copies lie farther from the samples than these texts do, which leaves room.
      assert.ok(error <= limit && error > 0.4 * limit, `${error} against ${limit}`);
    }
  });
}

test('a position that picks a row of a table is no token to swap', async () => {
  const sizedByPosition = onnxModel({
    shape: [0, 64],
    moreInputs: { start_pos: [7, [1]] },
    nodes: [
      node('Gather', ['places', 'start_pos'], ['place']),
      node('Concat', ['start_pos', 'width'], ['shape'], { axis: 0 }),
      node('Expand', ['place', 'shape'], ['rows']),
      node('Add', ['x', 'rows'], ['sum']),
      node('MatMul', ['sum', 'w'], ['y']),
    ],
    initializers: [
      weight('places', [32, 64], 1),
      weight('w', [64, 128], 2),
      initializer('width', [1], BigInt64Array.of(64n)),
    ],
  });
  const samples = correlatedSamples(40, 64).map(({ x }) => ({
    x,
    start_pos: { type: 'int64', data: BigInt64Array.of(BigInt(x.dims[0])), dims: [1] },
  }));
  const restored = await tunedOn(sizedByPosition, samples, { maxError: 0.05 });
  assert.ok((await errorOf(ort, sizedByPosition, restored, samples)) <= 0.05);
});

test('a limit holds for pictures in other colours than the samples', async () => {
  const convolution = onnxModel({
    shape: [1, 3, 16, 16],
    nodes: [node('Conv', ['x', 'kernel'], ['y'], { strides: [4, 4] })],
    initializers: [weight('kernel', [64, 3, 8, 8], 1)],
  });
  const pictures = (seed, tint) =>
    Array.from({ length: 40 }, (_, i) => {
      const [grey, own] = [normal(256, 1, seed + i), normal(3, tint, seed + 100 + i)];
      const data = Float32Array.from({ length: 768 }, (_, at) => grey[at % 256] + own[at >> 8]);
      return { x: { type: 'float32', data, dims: [1, 3, 16, 16] } };
    });
  const restored = await tunedOn(convolution, pictures(1, 0), { maxError: 0.05 });
  const error = await errorOf(ort, convolution, restored, pictures(500, 0.1));
  assert.ok(error <= 0.055 && error > 0.02, String(error));
});

test('a file that is sorted by kind is judged and calibrated on all of its kinds', async () => {
  const half = (i) => Math.floor(i / 64) % 2;
  const ofHalves = (name, seed, gains) =>
    initializer(
      name,
      [128, 128],
      normal(128 * 128, 0.1, seed).map((value, i) =>
        half(i) === half(i >> 7) ? value * gains[half(i)] : 0,
      ),
    );
  const twoKinds = twoLayers({
    initializers: [ofHalves('first', 1, [1, 0.2]), ofHalves('second', 2, [1, 5])],
  });
  const sorted = rowSamples(2400).map(({ x }, sample) => ({
    x: { ...x, data: x.data.map((value, i) => (half(i) === Number(sample >= 1200) ? value : 0)) },
  }));
  const error = await errorOf(
    ort,
    twoKinds,
    await tunedOn(twoKinds, sorted, { maxError: 0.05 }),
    sorted,
  );
  assert.ok(error <= 0.05 && error > 0.03, String(error));
});

test('too few samples are refused, with a number that is enough', async () => {
  const labelled = onnxModel({
    shape: [0, 128],
    nodes: [node('MatMul', ['x', 'first'], ['m']), node('ArgMax', ['m'], ['y'], { axis: 1 })],
    initializers: [weight('first', [128, 64], 1)],
    outputs: { y: 7 },
  });
  for (const [original, count, goal] of [
    [model, 8, { maxError: 0.1 }],
    [classifier, 64, { match: await roundedTo(5, classifier) }],
    [labelled, 64, { maxError: 0.05 }],
  ]) {
    const { message } = await tunedOn(original, rowSamples(count), goal).then(
      assert.fail,
      (error) => error,
    );
    const needed = Number(/^too few samples .* give (\d+) or more$/.exec(message)?.[1]);
    assert.ok(needed > count && needed < 300, message);
    await tunedOn(original, rowSamples(needed), goal);
  }
});

test("a classifier's rival is met on new samples, for each draw of the old", async () => {
  const match = await roundedTo(5, classifier);
  const inputs = { runtime: ort, samples: rowSamples(500, 9) };
  const errorIn = async (candidate) =>
    (await check(classifier, candidate, inputs)).outputs[0].relativeError;
  for (const draw of [1, 2, 3, 4]) {
    const ratio =
      (await errorIn(await tunedOn(classifier, rowSamples(120, draw), { match }))) /
      (await errorIn(match));
    assert.ok(ratio <= 1 && ratio > 0.4, String(ratio));
  }
});

test('a broken rival is refused by name, and so is a result that gains nothing', async (t) => {
  const withSecond = (second) =>
    twoLayers({ initializers: [weight('first', [128, 256], 1), second] });
  const { path, run } = commandWith(t, {
    'm.onnx': model,
    'zeros.onnx': withSecond(initializer('second', [256, 128], new Float32Array(256 * 128))),
    'other.onnx': withSecond(weight('second', [256, 128], 7)),
    'same.onnx': model,
    'small.tpz': await compress(model, { bits: 4 }),
  });
  for (const [goal, cause] of [
    ['--match zeros.onnx', /the rival zeros\.onnx is broken/],
    ['--match other.onnx', /the rival other\.onnx is broken, or is another model/],
    ['--match same.onnx', /stay float/],
    ['--max-error 1e-7 --as int8', /stay float/],
    ['--match small.tpz --as int8', /more than the .* to download/],
  ]) {
    const { status, err } = run(`compress m.onnx --calibrate x.npy ${goal}`);
    assert.deepEqual([status, existsSync(path('m.onnx.tpz'))], [1, false], goal);
    assert.match(err, cause);
  }
  await assert.rejects(
    tunedOn(model, rowSamples(32), { match: withSecond(weight('second', [256, 128], 7)) }),
    failure('INVALID_ARGUMENT', /another model/),
  );
});

test('check --match fails for a worse file, also where an output changes its length', async (t) => {
  const finds = twoLayers({
    nodes: [
      node('MatMul', ['x', 'first'], ['m']),
      node('Reshape', ['m', 'all'], ['flat']),
      node('Greater', ['flat', 'one'], ['found']),
      node('Compress', ['flat', 'found'], ['y']),
    ],
    initializers: [
      weight('first', [128, 128], 1),
      initializer('all', [1], BigInt64Array.of(-1n)),
      initializer('one', [], Float32Array.of(1)),
    ],
  });
  for (const [original, coarse, fine] of [
    [classifier, 4, 5],
    [finds, 2, 15],
  ]) {
    const { run } = commandWith(t, {
      'm.onnx': original,
      coarse: await compress(original, { bits: coarse }),
      fine: await compress(original, { bits: fine }),
    });
    const worse = run('check m.onnx coarse --match fine --samples x.npy');
    assert.deepEqual([worse.status, /coarse is worse than fine/.test(worse.err)], [1, true]);
    assert.match(worse.out, /coarse .* worse than fine .*\nfine .* better than coarse/);
    assert.equal(run('check m.onnx fine --match coarse --samples x.npy').status, 0);
  }
});

test('two roundings of one size are within noise of each other', async (t) => {
  const { run } = commandWith(t, {
    'm.onnx': classifier,
    a: await compress(classifier, { bits: 4 }),
    b: await compress(classifier, { bits: 4.01 }),
    'x.npy': npy(normal(24 * 128, 1), '24,128'),
  });
  const { status, out } = run('check m.onnx a --match b --samples x.npy');
  assert.deepEqual([status, /within noise of b/.test(out)], [0, true]);
});

test('the job ends with one sentence, which counts labels only where there are any', async (t) => {
  const endOf = async (original) => {
    const { run } = commandWith(t, { 'm.onnx': original, 'q.onnx': await roundedTo(5, original) });
    const { out, err } = run('compress m.onnx --calibrate x.npy --match q.onnx');
    return (out || err).trim().split('\n').at(-1);
  };
  assert.match(
    await endOf(classifier),
    /^\d+% smaller than q\.onnx gzipped\. It changes \d of 50 labels; q\.onnx changes \d\.$/,
  );
  const embedder = onnxModel({
    shape: [0, 128],
    nodes: [node('MatMul', ['x', 'first'], ['embedding'])],
    initializers: [weight('first', [128, 128], 1)],
    outputs: { embedding: 1 },
  });
  assert.match(
    await endOf(embedder),
    /gzipped\. Its relative error is 0\.0\d+; that of q\.onnx is 0\.0\d+\.$/,
  );
});
