import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { compress, decompress, decompressStream, inspect, Tensor } from 'tensorpress';
import { fixture } from './frozen.js';
import { errorOf, rowSamples, runAll, twoLayers } from './networks.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import {
  assertBytes,
  chunked,
  cli,
  failure,
  fineTuned,
  layered,
  normal,
  random,
  readAll,
  safetensors,
  scratchFolder,
  snrOf,
  valuesOf,
  warningsOf,
} from './support.js';

const layers = [0, 1, 2, 3].map((seed) => normal(250000, 0.02, seed));
const modelOf = (list, { prefix = '', type = 'F32' } = {}) =>
  safetensors(
    Object.fromEntries(
      list.map((values, i) => [
        `${prefix}layer${i}.weight`,
        [
          type,
          [values.length / 500, 500],
          Tensor.from(values).cast(type === 'F32' ? 'float32' : 'bfloat16').data,
        ],
      ]),
    ),
  );
const [first, second, third] = [
  layers,
  layers.map(fineTuned),
  layers.map(fineTuned).map((values, i) => fineTuned(values, 9 + i)),
].map((list) => modelOf(list));

/** Checks that both files restore the same, and returns them. */
async function updated(base, model, options) {
  const [update, whole] = [
    await compress(model, { ...options, base }),
    await compress(model, { ...options, base, whole: true }),
  ];
  const restored = await decompress(whole);
  assertBytes(await decompress(update, { base }), restored);
  assertBytes(
    await readAll(decompressStream(chunked(update, 7777), { base: new Blob([base]), threads: 2 })),
    restored,
  );
  if (!options?.bits) assertBytes(restored, model);
  return { update, whole, share: update.length / whole.length };
}

test('a fine-tune costs a part of the whole, under other names and in another order too', async () => {
  for (const [type, options, most] of [
    ['F32', {}, 0.85],
    ['BF16', {}, 0.6],
    ['F32', { bits: 5 }, 0.35],
    ['BF16', { bits: 3 }, 0.35],
  ]) {
    const base = await compress(modelOf(layers, { type }), options);
    const model = modelOf(layers.map(fineTuned).reverse(), { prefix: 'model.', type });
    const { share, whole } = await updated(base, model, options);
    assert.ok(share < most, `${type} ${options.bits}: ${share}`);
    assertBytes(
      whole,
      await compress(model, options),
      'the whole file is no worse for having a base',
    );
  }
});

test('an exact update restores moves across octaves, through zero and among denormals', async () => {
  const next = random();
  for (const [dtype, Words, mantissaBits] of [
    ['F32', Uint32Array, 23],
    ['F16', Uint16Array, 10],
    ['BF16', Uint16Array, 7],
  ]) {
    const [octave, sign] = [2 ** mantissaBits, 2 ** (8 * Words.BYTES_PER_ELEMENT - 1)];
    for (const reach of [2, octave / 32]) {
      const near = (word) => word + Math.round(reach * (2 * next() - 1));
      // Every fourth lies at the edge of an octave.
      const sizeAt = (i) => (i % 4 ? 4 * octave * next() : Math.abs(near(octave * (i % 3))));
      const older = Words.from(
        { length: 301 * 131 },
        (_, i) => Math.floor(sizeAt(i)) + (next() < 0.5 ? sign : 0),
      );
      const newer = older.map((word) => {
        const size = near(word % sign);
        return Math.abs(size) + (size < 0 === word < sign || next() < 0.01 ? sign : 0);
      });
      const [before, after] = [older, newer].map((words) =>
        safetensors({ w: [dtype, [301, 131], words] }),
      );
      const base = await compress(before);
      const update = await compress(after, { base });
      assert.ok((await inspect(update)).updateFrom, `${dtype}, by ${reach}`);
      assertBytes(await decompress(update, { base }), after);
    }
  }
});

test('unchanged tensors cost next to nothing, and new or resized ones are stored', async () => {
  const model = modelOf([normal(100000, 0.02, 8), ...layers.slice(1), normal(50000, 0.1, 9)]);
  for (const options of [{}, { bits: 5 }]) {
    const { update, whole } = await updated(await compress(first, options), model, options);
    const { tensors } = await inspect(whole);
    assert.ok(
      update.length < tensors[0].storedBytes + tensors[4].storedBytes + 1000,
      `${update.length}`,
    );
  }
});

test('updates chain, and each names the base that it needs', async () => {
  const base = await compress(first, { bits: 5 });
  const two = await updated(base, second, { bits: 5 });
  const three = await updated(two.whole, third, { bits: 5 });
  assertBytes(
    await decompress(three.update, { base: [base, two.update] }),
    await decompress(three.whole),
  );
  const { updateFrom, tensors } = await inspect(three.update);
  assert.equal(tensors.length, 4);
  for (const wrong of [undefined, base, [base]]) {
    const needed = failure('INVALID_ARGUMENT', new RegExp(updateFrom));
    await assert.rejects(decompress(three.update, { base: wrong }), needed);
    await assert.rejects(
      decompressStream(three.update, { base: wrong }).getReader().read(),
      needed,
    );
  }
  await assert.rejects(
    decompress(two.update, { base: base.with(5000, ~base[5000]) }),
    failure('CORRUPT'),
  );
  await assert.rejects(
    compress(third, { base: two.update }),
    failure('INVALID_ARGUMENT', /whole \.tpz/),
  );
  await assert.rejects(
    compress(third, { base: second }),
    failure('INVALID_ARGUMENT', /plain model/),
  );
});

test('a base of format version 1 serves', async () => {
  for (const name of ['lossless.tpz', 'grids.tpz']) {
    const model = await decompress(fixture(name));
    const { share } = await updated(fixture(name), model.with(-3, ~model.at(-3)));
    assert.ok(share < 0.6, `${name}: ${share}`);
  }
});

test('an update that would not pay is not made, with a note', async () => {
  const base = await compress(layered(2, 50));
  const { result, codes } = await warningsOf((options) => compress(first, { ...options, base }));
  assert.deepEqual(codes, ['NO_UPDATE']);
  assertBytes(await decompress(result), first);
});

test('a model that is restored as int8 gets updates too', async () => {
  const weights = [normal(65536, 0.02, 1), normal(65536, 0.02, 2)];
  const networkOf = (list) =>
    twoLayers({
      inputs: 256,
      initializers: list.map((values, i) =>
        initializer(['first', 'second'][i], [256, 256], values),
      ),
    });
  const options = { bits: 5, as: 'int8' };
  const base = await compress(networkOf(weights), options);
  const tuned = await updated(base, networkOf(weights.map(fineTuned)), options);
  assert.ok(tuned.share < 0.45, `${tuned.share}`);
  const last = await updated(base, networkOf([weights[0], normal(65536, 0.02, 3)]), options);
  assert.ok(last.share < 0.56, `${last.share}`);
});

test('the command writes, lists, verifies and applies the updates of a folder, in parts too', async (t) => {
  const path = scratchFolder(t);
  const run = (...args) => cli(args, { cwd: path() });
  for (const [folder, model] of [
    ['v1', first],
    ['v2', second],
  ]) {
    mkdirSync(path(folder));
    writeFileSync(path(folder, 'm.safetensors'), model);
    writeFileSync(path(folder, 'config.json'), '{}');
  }
  run('compress', 'v1', '--bits', '5', '--split', '100kB');
  const { out, err } = run('compress', 'v2', '--bits', '5', '--split', '100kB', '--base', 'v1.tpz');
  assert.equal(err, '');
  const [update, id] = /v2\.tpz.m\.safetensors\.tpz\.from-(\w+)/.exec(out);
  const base = ['--base', path('v1.tpz', 'm.safetensors.tpz')];
  assert.match(run('verify', base[1]).out, new RegExp(id));
  assert.match(run('inspect', update).out, new RegExp(id));
  assert.equal(run('verify', update, ...base).status, 0);
  assert.match(run('decompress', update, '-o', 'never').err, new RegExp(id));
  assert.equal(run('decompress', update, ...base, '-o', 'applied').status, 0);
  assert.equal(run('decompress', 'v2.tpz', '-o', 'whole').status, 0);
  assert.deepEqual(readdirSync(path('whole')).sort(), ['config.json', 'm.safetensors']);
  assertBytes(readFileSync(path('applied')), readFileSync(path('whole', 'm.safetensors')));
  assert.ok(
    snrOf(
      await valuesOf(second, 'layer0.weight'),
      await valuesOf(readFileSync(path('applied')), 'layer0.weight'),
    ) > 28,
  );
  assert.ok(!readdirSync(path()).includes('never'));
});

test('an edit to one row of 20,000 arrives', async () => {
  const table = normal(20000 * 64, 1);
  const edited = table.map((value, i) => (i >> 6 === 123 ? value + 0.3 * Math.sin(i * i) : value));
  const modelOf = (values) =>
    onnxModel({
      shape: [0],
      inputType: 7,
      nodes: [node('Gather', ['table', 'x'], ['y'])],
      initializers: [initializer('table', [20000, 64], values)],
    });
  for (const as of [undefined, 'int8']) {
    const base = await compress(modelOf(table), { bits: 4, as });
    const same = await compress(modelOf(table), { bits: 4, as, base });
    assert.ok(same.length < 2000, `${same.length} bytes for no change`);
    const restored = await decompress(await compress(modelOf(edited), { bits: 4, as, base }), {
      base,
    });
    const [{ y }] = await runAll(ort, restored, [
      { x: { type: 'int64', data: BigInt64Array.of(123n), dims: [1] } },
    ]);
    assert.ok(snrOf(edited.subarray(123 * 64, 124 * 64), y.data) > 22);
  }
});

test('the step that an outlier forced in the base does not spoil the next version', async () => {
  const older = normal(256 * 256, 0.1);
  const newer = fineTuned(older);
  const modelOf = (values, outlier) =>
    onnxModel({
      shape: [0, 256],
      nodes: [node('MatMul', ['x', 'w'], ['y'])],
      initializers: [initializer('w', [256, 256], values.with(9, outlier))],
    });
  // The outlier meets no input, or it would hide all else.
  const samples = rowSamples(32, 0, 256);
  for (const { x } of samples) x.data[0] = 0;
  const options = { bits: 5, as: 'int8' };
  const base = await compress(modelOf(older, 300), options);
  for (const outlier of [300, 0.1]) {
    const model = modelOf(newer, outlier);
    const errorWith = async (more) =>
      errorOf(
        ort,
        model,
        await decompress(await compress(model, { ...options, ...more })),
        samples,
      );
    const [alone, onBase] = [await errorWith({}), await errorWith({ base, whole: true })];
    assert.ok(onBase < 1.15 * alone, `with ${outlier}: ${onBase}, and ${alone} without a base`);
  }
});

test('a base without hashes is compared row by row', async () => {
  const base = fixture('version-2/int8.tpz');
  const statistics = fixture('version-2/statistics.safetensors');
  const model = await decompress(fixture('version-2/network.tpz'));
  const codesOf = async (candidate) =>
    valuesOf(
      await compress(candidate, { bits: 4, as: 'int8', statistics, base, whole: true }),
      'first',
    );
  assert.deepEqual(await codesOf(model), await valuesOf(base, 'first'));

  // The error of eight rows moves into one, so that the whole is as far from the base as it was.
  const floats = fixture('version-2/trellis.tpz');
  const [values, restored] = [
    await valuesOf(fixture('version-2/exact.tpz'), 'unchanged'),
    await valuesOf(floats, 'unchanged'),
  ];
  const edited = values.map((value, i) =>
    i < 128 ? restored[i] + Math.sqrt(8) * (value - restored[i]) : i < 1024 ? restored[i] : value,
  );
  const updated = async (weights) => {
    const file = safetensors({
      unchanged: ['BF16', [128, 128], Tensor.from(weights).cast('bfloat16').data],
    });
    const bits = (8 * (await inspect(floats)).tensors.at(-1).storedBytes) / 16384;
    return valuesOf(await compress(file, { bits, base: floats, whole: true }), 'unchanged');
  };
  assert.deepEqual(await updated(values), restored);
  assert.ok(Math.abs(snrOf(edited, restored) - snrOf(values, restored)) < 0.02);
  const firstRow = (all) => all.subarray(0, 128);
  assert.ok(
    snrOf(firstRow(edited), firstRow(await updated(edited))) >
      snrOf(firstRow(edited), firstRow(restored)) + 6,
  );
});
