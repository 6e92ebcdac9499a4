import assert from 'node:assert/strict';
import { test } from 'node:test';
import { crc32 } from 'node:zlib';
import {
  compare,
  compress,
  compressStream,
  decompress,
  inspect,
  openModel,
  Tensor,
  tune,
} from 'tensorpress';
import { loadClassifier } from '../../examples/fashion.js';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { SAMPLES, tfjs } from './samples.js';
import {
  assertBytes,
  chunked,
  cli,
  failure,
  joinBytes,
  layered,
  noise,
  normal,
  readAll,
  SAMPLE,
  safetensors,
  sample,
  scratchFolder,
  snrOf,
  valuesOf,
} from './support.js';

const quantizedIn = async (packed) => (await inspect(packed)).tensors.filter(({ step }) => step);
const namesIn = async (packed) => (await quantizedIn(packed)).map(({ name }) => name).sort();
const matrix = (data, rows = 64) => ['F32', [rows, data.length / rows], data];

function assertWithinOnePercent(actual, asked) {
  assert.ok(actual <= asked && actual >= 0.99 * asked, `${actual} for ${asked}`);
}

test('from 2 to 10 bits, the budget is met within 0.05 bit of the entropy of the result', async () => {
  const bell = normal(250000);
  const other = normal(250000, 1, 2);
  for (const weights of [bell, bell.map((value, i) => value * Math.exp(other[i] / 2))]) {
    for (const bits of [2, 2.5, 3, 3.3, 4, 5, 6, 7, 8, 9, 10]) {
      const packed = await compress(safetensors({ w: matrix(weights, 500) }), { bits });
      const [{ storedBytes }] = await quantizedIn(packed);
      assertWithinOnePercent((8 * storedBytes) / weights.length, bits);
      const counts = new Map();
      for (const value of await valuesOf(packed, 'w'))
        counts.set(value, (counts.get(value) ?? 0) + 1);
      const entropy = [...counts.values()].reduce(
        (total, n) => total - (n / weights.length) * Math.log2(n / weights.length),
        0,
      );
      // Counting thousands of values once each understates their entropy by this much.
      const bias = counts.size / (2 * Math.LN2 * weights.length);
      assert.ok(
        (8 * storedBytes) / weights.length < entropy + bias + 0.05,
        `${(8 * storedBytes) / weights.length} bits for an entropy of ${entropy}`,
      );
    }
  }
});

test('each float type keeps zeros and outliers, and reports its true SNR', async () => {
  const weights = Tensor.from(normal(40000, 50).fill(0, 100, 900).fill(65504, 7, 8));
  for (const [name, dtype] of [
    ['F32', 'float32'],
    ['F16', 'float16'],
    ['BF16', 'bfloat16'],
  ]) {
    const model = safetensors({ w: [name, [200, 200], weights.cast(dtype).data] });
    const packed = await compress(model, { bits: 5 });
    const [before, after] = [await valuesOf(model, 'w'), await valuesOf(packed, 'w')];
    assert.ok(
      after.every(Number.isFinite) &&
        after.subarray(100, 900).every((value) => value === 0) &&
        after[7] > 64000,
    );
    const snr = snrOf(before, after);
    for (const [{ snrDb }] of [await quantizedIn(packed), await compare(model, packed)])
      assert.ok(Math.abs(snrDb - snr) < 0.01);
  }
});

test('in every format, only the bytes of the weights change, and zip checksums are right', async () => {
  for (const [format, model] of Object.entries(SAMPLES)) {
    const packed = await compress(model, { bits: 6 });
    assert.equal((await inspect(packed)).lossless, false);
    assert.ok((await compare(model, packed))[0].snrDb > 28, format);
    if (format === 'tfjs') {
      assertBytes(await decompress(packed['model.json']), model['model.json']);
      const shards = await Promise.all([0, 1].map((i) => decompress(packed[`shard ${i}.bin`])));
      assert.equal(shards[0].length, model['shard 0.bin'].length);
      assertBytes(joinBytes(...shards), await valuesOf(packed, 'dense/kernel'));
      continue;
    }
    const restored = Buffer.from(await decompress(packed));
    if (format === 'npz') {
      const directory = restored.lastIndexOf('PK\x01\x02');
      for (const at of [14, directory + 16]) {
        assert.equal(restored.readUInt32LE(at), crc32(restored.subarray(35, directory)));
        restored.writeUInt32LE(0, at);
      }
    }
    const changed = [...restored.keys()].filter((i) => restored[i] !== model[i]);
    assert.ok(
      restored.length === model.length && changed.at(-1) - changed[0] < 64 * 64 * 4,
      format,
    );
  }
});

test('what is not a weight stays exact without being asked', async () => {
  const model = safetensors({
    weight: matrix(normal(4096)),
    'attn.bias': matrix(normal(4096, 1, 2)),
    vector: ['F32', [4096], normal(4096, 1, 3)],
    tiny: matrix(normal(512)),
    withNaN: matrix(normal(600000).fill(Number.NaN, -1)),
    triangle: matrix(new Float32Array(4096).map((_, i) => i % 64 <= i >> 6)),
  });
  assert.deepEqual(
    (await compare(model, await compress(model, { bits: 4 })))
      .filter(({ status }) => status !== 'exact')
      .map(({ name }) => name),
    ['weight'],
  );
  const nodes = [
    node('Transpose', ['w'], ['t']),
    node('MatMul', ['x', 't'], ['m']),
    node('Add', ['m', 'table'], ['a']),
    node('MatMul', ['a', 'both'], ['b']),
    node('Div', ['b', 'both'], ['y']),
  ];
  const graph = onnxModel({
    shape: [64, 64],
    nodes,
    initializers: ['w', 'table', 'both'].map((name, i) =>
      initializer(name, [64, 64], normal(4096, 1, i)),
    ),
  });
  assert.deepEqual(await namesIn(await compress(graph, { bits: 4 })), ['w']);
});

test('identical tensors stay identical, across frames and shards', async () => {
  const twin = normal(700 * 500);
  const weights = ['a/kernel', 'b/kernel'].map((name) => ({
    name,
    dtype: 'float32',
    shape: [700, 500],
  }));
  const packed = await compress(tfjs(weights, joinBytes(twin, twin), [500001, 2e6]), { bits: 4 });
  assertBytes(await valuesOf(packed, 'a/kernel'), await valuesOf(packed, 'b/kernel'));
  assert.deepEqual(await namesIn(packed), ['a/kernel', 'b/kernel']);
});

test('one size covers several files; lossless wins where it fits; the impossible says what is possible', async () => {
  const files = { a: layered(2), b: layered(1, 5), notes: noise(5000) };
  const packed = await compress(files, { targetBytes: 1.2e6, keep: ['b'] });
  assertWithinOnePercent(
    Object.values(packed).reduce((total, bytes) => total + bytes.length, 0),
    1.2e6,
  );
  assertBytes(await decompress(packed.b), files.b);
  for (const budget of [{ targetBytes: 9e5 }, { bits: 28 }])
    assertBytes(await compress(sample(), budget), await compress(sample()));
  const least = await compress(sample(), { targetBytes: 100 }).catch(({ message }) =>
    Number(/smallest possible is (\d+)/.exec(message)[1]),
  );
  assertWithinOnePercent((await compress(sample(), { targetBytes: least })).length, least);
});

test('the output depends on neither threads nor source', async () => {
  const model = layered(12);
  const expected = await compress(model, { bits: 4, threads: 1 });
  assertBytes(
    await readAll(compressStream(chunked(model, 99999), { bits: 4, threads: 3 })),
    expected,
  );
});

test('refusals name the reason', async () => {
  await assert.rejects(compress(noise(5000), { bits: 4 }), failure('UNSUPPORTED', /no tensors/));
  const wrong = [
    [{ bits: 4, keep: ['nothing*'] }, /nothing\*/],
    [{ bits: 4, targetBytes: 9 }, /exclude/],
    [{ bits: -1 }, /bits/],
    [{ bits: 0.01 }, /fewest/],
    [{ plan: { version: 1, steps: { other: 1 } } }, /another model/],
  ];
  for (const [options, pattern] of wrong)
    await assert.rejects(compress(sample(), options), failure('INVALID_ARGUMENT', pattern));
  await assert.rejects(compress(sample(), { plan: { version: 2 } }), failure('UNSUPPORTED'));
});

test('tune finds the tensor that matters, for a size or for an error', async () => {
  const model = safetensors({ vital: matrix(normal(16384)), idle: matrix(normal(16384, 1, 2)) });
  let calls = 0;
  const evaluate = async (candidate) => {
    calls++;
    const [vital, idle] = (await compare(model, candidate)).map(
      ({ snrDb = Infinity }) => 10 ** (-snrDb / 10),
    );
    return 100 * vital + idle;
  };
  const plan = JSON.parse(JSON.stringify(await tune(model, { evaluate, targetBytes: 20000 })));
  assert.equal(calls, 5);
  const [tuned, plain] = [
    await compress(model, { plan }),
    await compress(model, { targetBytes: 20000 }),
  ];
  assertWithinOnePercent(tuned.length, 20000);
  assert.ok((await evaluate(tuned)) < 0.3 * (await evaluate(plain)));
  const error = await evaluate(
    await compress(model, { plan: await tune(model, { evaluate, maxError: 0.01 }) }),
  );
  assert.ok(error <= 0.01 && error > 0.009);
  const stop = new AbortController();
  await assert.rejects(
    tune(model, { evaluate, bits: 4, signal: stop.signal, onProgress: () => stop.abort() }),
    { name: 'AbortError' },
  );
});

test('the command shows the damage, and the sample keeps its accuracy at 5 bits', async (t) => {
  const path = scratchFolder(t);
  assert.match(
    cli(['compress', SAMPLE, '--bits', '5', '--keep', 'fc2.*', '-o', path('m.tpz')]).out,
    /lossy, 4\.9\d bits per weight.*fc2\.weight +it was to be kept/s,
  );
  assert.match(
    cli(['inspect', path('m.tpz')]).out,
    /3 of 10 tensors. The worst:\n.*\nfc1\.weight .* dB.*lossy\n$/s,
  );
  assert.match(cli(['decompress', path('m.tpz')]).out, /not the original/);
  assert.match(
    cli(['compare', SAMPLE, path('m')]).out,
    /fc1\.weight +\d+\.\d dB.*fc2\.weight +exact/s,
  );
  for (const flags of [
    ['--bits', '4', '--size', '1MB'],
    ['--size', 'big'],
    ['--max-error', '0.1'],
  ])
    assert.equal(cli(['compress', SAMPLE, ...flags]).status, 2);
  const data = await openModel(
    new Uint8Array(cli(['compress', SAMPLE.replace('fashion', 'pictures'), '-o', '-']).bytes),
  );
  const [pictures, labels] = [await data.get('pictures'), await data.get('labels')];
  const logits = (await loadClassifier(await compress(sample(), { bits: 5 })))(pictures).toArray();
  assert.ok(
    logits.filter((row, i) => row.indexOf(Math.max(...row)) === labels.data[i]).length >= 910,
  );
});
