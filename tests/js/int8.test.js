// Restoring as int8, on small graphs. onnxruntime alone says how good each result is.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, compress, decompress } from 'tensorpress';
import {
  correlatedSamples,
  errorOf,
  relativeErrorOf,
  restoredAs,
  rowSamples,
  runAll,
  tensorsIn,
  twoLayers,
  weight,
} from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { assertBytes, normal, runScript, scratchFolder, transposed } from './support.js';

const samples = rowSamples(32);

async function assertAsGoodAsFloats(model, given = samples) {
  const restored = await restoredAs(model, 'int8');
  const [error, asFloat] = [
    await errorOf(ort, model, restored, given),
    await errorOf(ort, model, await restoredAs(model), given),
  ];
  assert.ok(error < 1.3 * asFloat, `${error}, and ${asFloat} as floats`);
  assert.ok(restored.length < 0.32 * model.length);
  return restored;
}

for (const opset of [9, 10, 11, 18]) {
  test(`opset ${opset} errs about as floats do, and takes an input with no rows`, async () => {
    const restored = await assertAsGoodAsFloats(twoLayers({ opset }));
    const [{ y }] = await runAll(ort, restored, [
      { x: { type: 'float32', data: new Float32Array(), dims: [0, 128] } },
    ]);
    assert.deepEqual(y.dims, [0, 128]);
  });
}

test("new names avoid the model's own, and those of an earlier run", async () => {
  const model = twoLayers({
    nodes: [
      node('MatMul', ['x', 'first'], ['int8/0']),
      node('Relu', ['int8/0'], ['first/rows']),
      node('MatMul', ['first/rows', 'second'], ['y']),
    ],
  });
  await assertAsGoodAsFloats(model);
  const half = await decompress(await compress(model, { bits: 7, as: 'int8', keep: ['second'] }));
  const whole = await restoredAs(half, 'int8', 7);
  assert.match((await tensorsIn(whole)).second.dtype, /int8/);
  assert.ok((await errorOf(ort, model, whole, samples)) < 0.04);
});

test('what IR 3 lists as inputs is constant in the new graph', async () => {
  const model = twoLayers({
    irVersion: 3,
    opset: 9,
    nodes: [node('MatMul', ['x', 'w'], ['m']), node('Add', ['m', 'offset'], ['y'])],
    initializers: [weight('w', [128, 128], 1), weight('offset', [128], 2)],
    moreInputs: { w: [1, [128, 128]], offset: [1, [128]] },
  });
  const restored = await assertAsGoodAsFloats(model);
  // Once as the tensor's name, and once as what Add takes.
  assert.equal(
    Buffer.from(restored)
      .toString('latin1')
      .match(/offset/g).length,
    2,
  );
});

test("outlier channels are bounded from the norm's gain, whichever way the weight lies", async () => {
  const gain = new Float32Array(128).map((_, i) => (i % 50 === 5 ? 300 : 1));
  const values = normal(128 * 256, 0.1).map((value, i) => value / gain[i >> 8]);
  for (const [layer, stored] of [
    [node('MatMul', ['n', 'w'], ['y']), initializer('w', [128, 256], values)],
    [
      node('Gemm', ['n', 'w'], ['y'], { transB: 1 }),
      initializer('w', [256, 128], transposed(values, 128)),
    ],
  ]) {
    const model = twoLayers({
      nodes: [node('LayerNormalization', ['x', 'gain'], ['n']), layer],
      initializers: [stored, initializer('gain', [128], gain)],
    });
    const error = await errorOf(ort, model, await restoredAs(model, 'int8'), samples);
    assert.ok(error < 0.03, `${error}`);
  }
});

test("a loud input's outlier leaves its output's other weights their precision", async () => {
  // As in BERT, where a few neurons fire strongly for [SEP], each into one output.
  const [input, output] = [5, 99];
  const values = normal(512 * 128, 0.05).with(128 * input + output, 8);
  const firing = correlatedSamples(64, 512);
  for (const { x } of firing)
    for (let at = input; at < x.data.length; at += 512) x.data[at] = at === input ? 200 : 0;
  const quiet = rowSamples(64, 0, 512).map(({ x }) => ({
    x: { ...x, data: x.data.with(input, 0) },
  }));
  for (const [layer, stored] of [
    [node('MatMul', ['x', 'w'], ['y']), initializer('w', [512, 128], values)],
    [
      node('Gemm', ['x', 'w'], ['y'], { transB: 1 }),
      initializer('w', [128, 512], transposed(values, 512)),
    ],
  ]) {
    const model = twoLayers({ inputs: 512, nodes: [layer], initializers: [stored] });
    const statistics = await calibrate(model, { runtime: ort, samples: firing });
    const restored = await restoredAs(model, 'int8', 6, { statistics });
    assert.match((await tensorsIn(restored)).w.dtype, /int8/);
    const [expected, actual] = [
      await runAll(ort, model, quiet),
      await runAll(ort, restored, quiet),
    ];
    const error = relativeErrorOf(expected, actual, (i) => i === output);
    assert.ok(error < 0.3, `${error}`);
  }
});

test('each matrix of a stack has factors of its own', async () => {
  // One matrix's loud columns are the other's quiet ones.
  const isLoud = (i) => i >> 14 === (i & 1);
  const values = normal(2 * 128 * 128, 0.1).map((value, i) => (isLoud(i) ? 100 * value : value));
  const model = twoLayers({
    nodes: [node('MatMul', ['x', 'w'], ['y'])],
    initializers: [initializer('w', [2, 128, 128], values)],
  });
  const expected = await runAll(ort, model, samples);
  for (const as of [undefined, 'int8']) {
    const actual = await runAll(ort, await restoredAs(model, as), samples);
    const error = relativeErrorOf(expected, actual, (i) => i >> 7 !== (i & 1));
    assert.ok(error < 0.06, `${as}: ${error}`);
  }
});

test('a budget that 8 bits cannot use up still gives int8', async () => {
  for (const budget of [{ bits: 40 }, { targetBytes: 1e9 }])
    assert.match(
      (await tensorsIn(await compress(twoLayers(), { ...budget, as: 'int8' }))).first.dtype,
      /int8/,
    );
});

test('workers make the same codes as the calling thread, with feedback too', async (t) => {
  const layers = Array.from({ length: 24 }, (_, i) => i);
  const model = onnxModel({
    shape: [0, 256],
    nodes: layers
      .map((i) => node('MatMul', ['x', `w${i}`], [`y${i}`]))
      .concat(
        node(
          'Sum',
          layers.map((i) => `y${i}`),
          ['y'],
        ),
      ),
    initializers: layers.map((i) => weight(`w${i}`, [256, 1024], i)),
  });
  const path = scratchFolder(t);
  writeFileSync(path('model'), model);
  const statistics = await calibrate(model, { runtime: ort, samples: correlatedSamples(16, 256) });
  writeFileSync(path('statistics'), statistics);
  const sent = runScript(`
    import { readFileSync, writeFileSync } from 'node:fs';
    import { Worker } from 'node:worker_threads';
    import { compress } from 'tensorpress';
    const { postMessage } = Worker.prototype;
    let sent = 0;
    Worker.prototype.postMessage = function (message, ...rest) {
      if (message.args?.pieces?.some(({ original, usage }) => original && usage.feedback)) sent++;
      return postMessage.call(this, message, ...rest);
    };
    const [model, statistics, out] = ${JSON.stringify(['model', 'statistics', 'out'].map((name) => path(name)))};
    for (let tries = 0; sent === 0 && tries < 5; tries++)
      writeFileSync(out, await compress(readFileSync(model), { bits: 4, as: 'int8', statistics: readFileSync(statistics), threads: 3 }));
    console.log(sent);`);
  assert.ok(sent > 0, 'no worker got a frame');
  assertBytes(
    readFileSync(path('out')),
    await compress(model, { bits: 4, as: 'int8', statistics, threads: 1 }),
  );
});
