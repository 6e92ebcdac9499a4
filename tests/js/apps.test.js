// A model of two graphs, which the user's own code runs in a loop.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, check, compress, decompress, tune } from 'tensorpress';
import tensorpress from 'tensorpress/vite';
import * as vite from 'vite';
import { cli, failure, scratchFolder, valuesOf } from './support.js';
import { appOn, TRANSLATOR } from './translator.js';

const [ENCODER, DECODER] = Object.keys(TRANSLATOR);
const inputs = { runtime: ort, app: appOn(0, 40) };
const others = { runtime: ort, app: appOn(100, 24) };
const statistics = await calibrate(TRANSLATOR, inputs);
const sizeOf = (files) => Object.values(files).reduce((total, { length }) => total + length, 0);

test('only final outputs count, and an encoder is judged through its decoder', async () => {
  const candidate = { ...TRANSLATOR, [ENCODER]: await compress(TRANSLATOR[ENCODER], { bits: 2 }) };
  const { outputs, answers, samples } = await check(TRANSLATOR, candidate, others);
  assert.deepEqual([samples, outputs.map(({ name }) => name)], [24, ['decoder:logits']]);
  assert.ok(outputs[0].kl > 1e-3);
  assert.ok(
    answers.count === 24 && answers.same < 24 && answers.distance > 0 && answers.distance < 1,
  );
  assert.notEqual(answers.furthest[0].original, answers.furthest[0].candidate);
  const exact = await check(TRANSLATOR, TRANSLATOR, others);
  assert.deepEqual([exact.outputs[0].kl, exact.answers.same, exact.answers.distance], [0, 24, 0]);
});

test('distances are word edits, the share of other labels, and 1 − cosine', async () => {
  const distanceBetween = async (first, second) => {
    const lists = [first, second];
    async function* app(host) {
      const answers = lists.shift();
      for await (const _ of appOn(0, answers.length)(host)) yield answers.shift();
    }
    return (await check(TRANSLATOR, TRANSLATOR, { runtime: ort, app })).answers.distance;
  };
  assert.equal(await distanceBetween(['a b c d', 'e f g h'], ['a c d', 'e x g h i']), 3 / 8);
  assert.equal(
    await distanceBetween([1, { a: 2 }, 'cat', true], [1, { a: 3 }, 'cat', true]),
    1 / 4,
  );
  assert.ok(
    Math.abs(
      (await distanceBetween(
        [
          [1, 0],
          [0, 2],
        ],
        [Float32Array.of(3, 4), [0, 1]],
      )) - 0.2,
    ) < 1e-6,
  );
});

test('one budget goes where the final outputs need it, and shared tensors get the same codes', async () => {
  const [dataFree, calibrated] = [
    await compress(TRANSLATOR, { bits: 4 }),
    await compress(TRANSLATOR, { bits: 4, statistics }),
  ];
  const klOf = async (candidate) => (await check(TRANSLATOR, candidate, others)).outputs[0].kl;
  assert.ok((await klOf(calibrated)) < 0.6 * (await klOf(dataFree)));
  assert.deepEqual(
    await valuesOf(calibrated[ENCODER], 'table'),
    await valuesOf(calibrated[DECODER], 'table'),
  );
});

test('match finds a smaller file that is no worse than its rival on other inputs', async () => {
  const match = await compress(TRANSLATOR, { bits: 5 });
  const plan = await tune(TRANSLATOR, { ...inputs, statistics, match });
  const packed = await compress(TRANSLATOR, { plan, statistics });
  const [ours, theirs] = [
    await check(TRANSLATOR, packed, others),
    await check(TRANSLATOR, match, others),
  ];
  assert.ok(sizeOf(packed) < 0.95 * sizeOf(match));
  const ratio = ours.outputs[0].kl / theirs.outputs[0].kl;
  assert.ok(ratio <= 1 && ratio > 0.25, String(ratio));
});

test('an app that cannot be recorded is told why', async () => {
  const refused = (app, pattern) =>
    assert.rejects(
      calibrate(TRANSLATOR, { runtime: ort, app }),
      failure('INVALID_ARGUMENT', pattern),
    );
  await refused(async () => 1, /must yield/);
  await refused(async function* () {
    yield* [];
  }, /no answer/);
  await refused(async function* () {
    yield 1;
  }, /no run/);
  await refused(async function* (host) {
    yield host.session('other.onnx');
  }, /no graph "other.onnx", only onnx\/decoder/);
  await assert.rejects(
    calibrate(TRANSLATOR, { runtime: ort, samples: [] }),
    failure('INVALID_ARGUMENT', /2 ONNX graphs.*task or an app/),
  );
});

async function folderFor(t, home) {
  const path = scratchFolder(t);
  mkdirSync(path(home, 'onnx'), { recursive: true });
  writeFileSync(path(home, 'config.json'), '{}');
  for (const [name, bytes] of Object.entries(TRANSLATOR)) {
    writeFileSync(path(home, name), bytes);
    writeFileSync(
      path(home, name.replace('.', '_quantized.')),
      await decompress(await compress(bytes, { bits: 5, as: 'int8' })),
    );
  }
  const source = new URL('translator.js', import.meta.url);
  writeFileSync(
    path('app.mjs'),
    `import { appOn } from '${source}'; export const app = appOn(0, 40);`,
  );
  return path;
}

test('the command takes an app, and a dtype as its rival', async (t) => {
  const path = await folderFor(t, 'model');
  const run = (...args) => cli(args, { cwd: path() });
  const { out, err } = run(
    'compress',
    'model',
    '--calibrate',
    'app.mjs',
    '--match',
    'q8',
    '--as',
    'int8',
  );
  assert.match(
    out,
    /On 10 held-out samples:\n.*same answers.*\nmodel\.tpz .* \d of 10 .*\nq8 .* \d of 10/,
    err,
  );
  assert.deepEqual(readdirSync(path('model.tpz/onnx')), ['decoder.onnx.tpz', 'encoder.onnx.tpz']);
  assert.equal(
    JSON.parse(run('check', 'model', 'model.tpz', 'q8', '--samples', 'app.mjs', '--json').out)
      .candidates[1].answers.count,
    40,
  );
  assert.match(
    run('check', 'model', 'q4', '--samples', 'app.mjs').err,
    /dtypes that exist are fp32, q8/,
  );
});

test('the Vite plugin checks all graphs in an app, on what the statistics were not fitted to', async (t) => {
  const path = await folderFor(t, 'public/m');
  writeFileSync(path('index.html'), '<!doctype html>');
  writeFileSync(path('statistics'), statistics);
  const build = (maxError) =>
    vite.build({
      root: path(),
      cacheDir: path('cache'),
      logLevel: 'silent',
      plugins: [
        tensorpress({
          include: 'm/**',
          dtype: 'fp32',
          bits: 4,
          statistics: 'statistics',
          check: { samples: 'app.mjs', maxError },
        }),
      ],
    });
  await build(0.5);
  assert.deepEqual(readdirSync(path('dist/m/onnx')), ['decoder.onnx.tpz', 'encoder.onnx.tpz']);
  await assert.rejects(build(0.001), /above 0.001/);

  // The cache goes by what the app feeds, wherever it reads that from.
  const source = new URL('translator.js', import.meta.url);
  writeFileSync(
    path('app.mjs'),
    `import { readFileSync } from 'node:fs'; import { appOn } from '${source}';
    export const app = appOn(Number(readFileSync(new URL('first', import.meta.url))), 1);`,
  );
  writeFileSync(path('first'), '100');
  await build(0.5);
  writeFileSync(path('first'), '0');
  await assert.rejects(build(0.5), /fitted to/);
});
