// Only what is safe gets quantized, and the rest is named with its reason.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import {
  compare,
  compress,
  decompress,
  init,
  inspect,
  openModel,
  readArk,
  Tensor,
  tune,
  writeArk,
} from 'tensorpress';
import { compressFile } from 'tensorpress/node';
import { initializer, message, node, onnxModel } from './onnx-builder.js';
import { gguf, tfjs } from './samples.js';
import {
  assertBytes,
  cli,
  collect,
  joinBytes,
  layered,
  noise,
  normal,
  random,
  readAll,
  safetensors,
  scratchFolder,
  snrOf,
  transposed,
  valuesOf,
  warningsOf,
} from './support.js';

await init();
const tabulate = (rows, columns, value) =>
  new Float32Array(rows * columns).map((_, i) => value(Math.floor(i / columns), i % columns));
const halves = (values) => Tensor.from(values).cast('float16').data;
const matrix = (rows, columns, seed) => [
  'F32',
  [rows, columns],
  normal(rows * columns, 0.05, seed),
];
const graphOf = (nodes, tensors) =>
  onnxModel({
    shape: [1],
    nodes,
    initializers: Object.entries(tensors).map(([name, [shape, data]]) =>
      initializer(name, shape, data),
    ),
  });

/** By name: the reason, or `quantized`. */
async function fatesOf(model, options = { bits: 5 }) {
  const { tensors } = await inspect(await compress(model, options));
  return Object.fromEntries(
    tensors.map(({ name, step, exactBecause }) => [name, step ? 'quantized' : exactBecause]),
  );
}

function assertFates(fates, expected) {
  for (const [name, pattern] of Object.entries(expected))
    assert.match(String(fates[name]), pattern, name);
}

test('markers, computed tables and denormals stay exact, in a graph that calls them weights', async () => {
  const next = random(1);
  const priors = (marker) => [[2000, 4], tabulate(2000, 4, (row) => (row % 7 ? next() : marker))];
  const hann = (t) => 0.5 - 0.5 * Math.cos((2 * Math.PI * t) / 399);
  const tensors = {
    largest: priors(3.4e38),
    masked: priors(-1e4),
    fourier: [
      [400, 201],
      tabulate(400, 201, (t, k) => hann(t) * Math.cos((2 * Math.PI * t * k) / 400)),
    ],
    rotations: [[512, 32], tabulate(512, 32, (t, k) => Math.cos(t / 10000 ** (k / 32)))],
    mel: [
      [40, 201],
      tabulate(40, 201, (band, k) =>
        Math.max(0, 1 - Math.abs(k - 4.7 * band - 5) / (3 + band / 9)),
      ),
    ],
    tiny: [[64, 64], normal(4096, 1e-40)],
    w: [[400, 201], normal(80400)],
  };
  const nodes = Object.keys(tensors).map((name) => node('Gather', [name, 'x'], [`${name}y`]));
  assertFates(await fatesOf(graphOf(nodes, tensors)), {
    ...{ largest: /markers/, masked: /markers/, tiny: /too small/, w: /quantized/ },
    ...{ fourier: /computed/, rotations: /computed/, mel: /computed/ },
  });
});

test('an outlier, or a column with a large offset, costs the other values nothing', async () => {
  const plain = normal(256 * 256, 0.05);
  const plan = { version: 1, steps: { w: 0.1 } };
  const isOdd = { outlier: (i) => i === 777, offset: (i) => i % 256 === 9 };
  for (const [kind, odd] of Object.entries(isOdd)) {
    const weights = plain.map((value, i) => (odd(i) ? value + 50 : value));
    const restored = await valuesOf(
      await compress(safetensors({ w: ['F32', [256, 256], weights] }), { plan }),
      'w',
    );
    const ordinary = (values) => values.filter((_, i) => !odd(i));
    // A step of a tenth of the spread gives 30.8 dB.
    assert.ok(snrOf(ordinary(weights), ordinary(restored)) > 29.5, kind);
    assert.ok(
      restored.every((value, i) => Math.abs(value - weights[i]) < 0.1),
      kind,
    );
  }
});

test('each channel of a depthwise kernel keeps its own accuracy, in any layout', async () => {
  const byTap = normal(9 * 512, 0.05).map((value, i) => value * 10 ** (-3 + (4 * (i % 512)) / 511));
  const byChannel = transposed(byTap, 9);
  const name = 'block/depthwise_kernel';
  const models = [
    [tfjs([{ name, dtype: 'float32', shape: [3, 3, 512, 1] }], byTap, []), true],
    ...[
      [3, 3, 512, 1],
      [1, 3, 3, 512],
      [9, 1, 512],
    ].map((shape) => [safetensors({ [name]: ['F32', shape, byTap] }), true]),
    [safetensors({ [name]: ['F32', [512, 1, 3, 3], byChannel] }), false],
  ];
  for (const [i, [model, isByTap]] of models.entries()) {
    const values = await valuesOf(await compress(model, { bits: 6 }), name);
    const restored = isByTap ? transposed(values, 9) : values;
    for (let at = 0; at < restored.length; at += 9 * 16)
      assert.ok(
        snrOf(byChannel.subarray(at, at + 9 * 16), restored.subarray(at, at + 9 * 16)) > 18,
        `model ${i}, channel ${at / 9}`,
      );
  }
});

test('the scales and offsets of quantized layers, and what llama.cpp spares, stay exact', async () => {
  const small = (seed) => ['F16', [512, 8], halves(normal(4096, 0.05, seed))];
  const model = safetensors({
    'proj.weight': ['U32', [512, 64], noise(4 * 512 * 64)],
    'proj.offsets': small(1),
    'other.weight_zero_point': small(2),
    'other.biases': small(3),
    'head.weight': small(4),
  });
  const { result, codes } = await warningsOf((options) => fatesOf(model, { ...options, bits: 5 }));
  assertFates(result, {
    'proj.offsets': /quantized already/,
    'other.weight_zero_point': /name/,
    'other.biases': /name/,
    'head.weight': /^quantized/,
  });
  assert.deepEqual(codes, ['MOSTLY_EXACT']);

  const spared = [
    'blk.0.ssm_a',
    'blk.0.ssm_conv1d.weight',
    'blk.0.ffn_gate_inp.weight',
    'position_embd.weight',
  ];
  const tensors = [...spared, 'blk.0.ffn_up.weight'].map((name, i) => [
    name,
    0,
    [64, 64],
    normal(4096, 1, i),
  ]);
  assertFates(await fatesOf(gguf(tensors)), {
    ...Object.fromEntries(spared.map((name) => [name, /llama/])),
    'blk.0.ffn_up.weight': /^quantized/,
  });
});

test('a job that quantizes nothing warns, and the command gives the reasons', async (t) => {
  const model = safetensors({ 'attn.bias': matrix(64, 64) });
  const { codes, text } = await warningsOf((options) => compress(model, { ...options, bits: 5 }));
  assert.deepEqual(codes, ['NOTHING_QUANTIZED']);
  assert.match(text, /attn\.bias stays exact because its name/);
  const path = scratchFolder(t);
  writeFileSync(path('m'), safetensors({ 'attn.bias': matrix(64, 64), w: matrix(99, 99, 2) }));
  assert.match(cli(['compress', path('m'), '--bits=5']).out, /Left exact.*attn\.bias +its name/s);
  assert.match(cli(['inspect', path('m.tpz')]).out, /attn\.bias.*exact +\(its name/);
});

test('weights behind weight normalisation, experts and fused attention are weights', async () => {
  const nodes = [
    node('ReduceL2', ['v'], ['norm']),
    node('Div', ['v', 'norm'], ['unit']),
    node('Mul', ['unit', 'gain'], ['kernel']),
    node('Conv', ['x', 'kernel'], ['a']),
    node('MoE', ['a', 'a', 'experts'], ['b']),
    node('PackedAttention', ['b', 'qkv'], ['c']),
    node('Mul', ['c', 'gate'], ['d']),
    node('MatMul', ['d', 'd'], ['y']),
  ];
  const tensors = Object.fromEntries(
    ['v', 'experts', 'qkv', 'gate'].map((name, i) => [name, [[16, 16, 16], normal(4096, 1, i)]]),
  );
  assertFates(await fatesOf(graphOf(nodes, { ...tensors, gain: [[16, 1, 1], normal(16)] })), {
    ...{ v: /^quantized/, experts: /^quantized/, qkv: /^quantized/, gate: /Mul:1/ },
  });
});

test('float16 in int32_data is quantized, and all else in the graph stays', async () => {
  const values = halves(normal(65536, 0.05));
  const varints = Uint8Array.from(
    [...values].flatMap((bits) => [...message({ 1: bits }).subarray(1)]),
  );
  const modelWith = (data) =>
    joinBytes(
      onnxModel({
        shape: [1, 256],
        nodes: [{ ...node('MatMul', ['x', 'w'], ['y']), 99: 'unknown' }],
        initializers: [{ 1: [256, 256], 2: 10, 8: 'w', 12: 'doc', ...data }],
      }),
      message({ 77: 'unknown too' }),
    );
  const model = modelWith({ 5: varints });
  const packed = await compress(model, { bits: 5 });
  assert.ok((await compare(model, packed))[0].snrDb > 27);
  assertBytes(
    await decompress(packed),
    modelWith({ 9: (await (await openModel(packed)).get('w')).data }),
  );
  assertBytes(await decompress(await compress(model, { targetBytes: 1e6 })), model);
});

test("ONNX values count only in their type's field, as in onnxruntime", async () => {
  // By ONNX's numbers: float32, int32, int64, float64 and uint32.
  const FIELD_OF_TYPE = { 1: 4, 6: 5, 7: 7, 11: 10, 12: 11 };
  const VALUES_IN_FIELD = { 4: Float32Array.of(3, 5), 10: Float64Array.of(3, 5) };
  for (const [type, rightField] of Object.entries(FIELD_OF_TYPE)) {
    for (const field of Object.values(FIELD_OF_TYPE)) {
      const values = VALUES_IN_FIELD[field] ?? Uint8Array.of(3, 5);
      const model = onnxModel({
        shape: [2],
        nodes: [node('Identity', ['w'], ['y'])],
        initializers: [{ 1: [2], 2: Number(type), 8: 'w', [field]: values }],
        outputs: { y: Number(type) },
      });
      const ours = openModel(model).then((opened) => opened.get('w'));
      const theirs = ort.InferenceSession.create(model, { logSeverityLevel: 4 });
      if (field === rightField) {
        const [{ data }, session] = await Promise.all([ours, theirs]);
        const { y } = await session.run({ x: new ort.Tensor('float32', [0, 0]) });
        assert.deepEqual(data, y.data);
      } else {
        await Promise.all([assert.rejects(ours, /"w" has 0 bytes/), assert.rejects(theirs)]);
      }
    }
  }
});

test("sparse initializers, new types and external data are read as onnx's own, and a checksum stays right", async () => {
  const sha1 = (bytes) => createHash('sha1').update(bytes).digest('hex');
  const graphFor = (data) => {
    const entries = Object.entries({ location: 'data', length: '0', checksum: sha1(data) });
    const external = {
      1: [64, 64],
      2: 1,
      8: 'w',
      13: entries.map(([key, value]) => ({ 1: key, 2: value })),
      14: 1,
    };
    const sparse = {
      1: initializer('s', [2], normal(2)),
      2: initializer('', [2], BigInt64Array.of(1n, 5n)),
      3: 9,
    };
    return message({
      1: 8,
      7: {
        1: node('MatMul', ['x', 'w'], ['y']),
        5: [external, { 1: 5, 2: 27, 8: 'six', 9: noise(4) }],
        15: sparse,
      },
    });
  };
  const data = joinBytes(normal(4096));
  const packed = await compress({ graph: graphFor(data), data }, { bits: 4 });
  const listed = (await inspect(packed)).tensors.map(
    ({ name, dtype, originalBytes }) => `${name} ${dtype} ${originalBytes}`,
  );
  assert.deepEqual(listed.sort(), [
    's float32 8',
    's.indices int64 16',
    'six float6_e2m3 4',
    'w float32 16384',
  ]);
  assertBytes(await decompress(packed.graph), graphFor(await decompress(packed.data)));
  assert.notEqual(sha1(await decompress(packed.data)), sha1(data));
});

test('twins get the finer of their steps, and tensors that only start alike are no twins', async () => {
  const table = matrix(16384, 32);
  const lookalike = ['F32', table[1], table[2].with(99999, 0.01)];
  const model = safetensors({
    'word_embeddings.weight': table,
    'decoder.weight': table,
    'other.word_embeddings.weight': lookalike,
    dense: matrix(512, 512, 2),
  });
  const [first, second, third] = await compare(model, await compress(model, { bits: 5 }));
  assert.equal(first.snrDb, second.snrDb);
  assert.ok(first.snrDb > third.snrDb + 6);
});

test('keeping one tensor never changes another under bits', async () => {
  const model = safetensors({ large: matrix(2048, 512), small: matrix(256, 256, 2) });
  for (const [kept, other] of [
    ['large', 'small'],
    ['small', 'large'],
  ])
    assertBytes(
      await valuesOf(await compress(model, { bits: 5, keep: [kept] }), other),
      await valuesOf(await compress(model, { bits: 5 }), other),
    );
});

test('budgets hold up to lossless, for pruned models, and for a plan that is split', async (t) => {
  const model = safetensors(
    Object.fromEntries(
      [500, 300, 200, 120, 64, 40].map((side) => [side, matrix(side, side, side)]),
    ),
  );
  const exact = (await compress(model)).length;
  for (const share of [0.62, 0.7, 0.8, 0.9, 0.97]) {
    const targetBytes = Math.floor(share * exact);
    const { length } = await compress(model, { targetBytes });
    assert.ok(
      length <= targetBytes && length >= 0.99 * targetBytes,
      `${length} for ${targetBytes}`,
    );
  }
  const next = random(2);
  const pruned = safetensors({
    w: ['F32', [500, 500], normal(250000).map((value) => (next() < 0.9 ? 0 : value))],
  });
  for (const budget of [{ bits: 4 }, { targetBytes: (await compress(pruned)).length }])
    assertBytes(await decompress(await compress(pruned, budget)), pruned);

  const path = scratchFolder(t);
  writeFileSync(path('in'), layered(1));
  const plan = await tune(layered(1), { targetBytes: 2e5, split: 8192, evaluate: () => 0 });
  await compressFile(path('in'), path('out/m'), { plan, split: 8192 });
  const size = readdirSync(path('out')).reduce(
    (total, name) => total + statSync(path('out', name)).size,
    0,
  );
  assert.ok(size <= 2e5 && size >= 1.98e5, `${size}`);
});

test('compare calls nothing exact that differs, or that it cannot see', async () => {
  const statusOf = async (...models) => (await compare(...models))[0].status;
  const counter = (value) => safetensors({ n: ['I64', [1], BigInt64Array.of(value)] });
  assert.equal((await compare(counter(2n ** 60n), counter(2n ** 60n + 1n)))[0].maxError, 1);
  assert.equal(
    await statusOf(
      ...['F8_E4M3', 'F8_E5M2'].map((dtype) => safetensors({ n: [dtype, [9], noise(9)] })),
    ),
    'differs',
  );
  const blocks = (type, seed) => gguf([['w', type, [64, 64], noise(64 * 36, seed)]]);
  for (const [type, ifSame] of [
    [40, 'exact'],
    [199, 'not compared'],
  ]) {
    assert.equal((await inspect(blocks(type))).tensors[0].originalBytes, 64 * 36);
    assert.equal(await statusOf(blocks(type, 1), blocks(type, 2)), 'differs');
    assert.equal(await statusOf(blocks(type, 1), blocks(type, 1)), ifSame);
  }
});

test("TF.js's bare manifest, Kaldi's alignments and a matrix without a key are read", async () => {
  const manifest = [
    {
      paths: ['x-shard1'],
      weights: [{ name: 'conv0/filters', dtype: 'float32', shape: [3, 3, 16, 16] }],
    },
  ];
  const bare = {
    'weights_manifest.json': joinBytes(JSON.stringify(manifest)),
    'x-shard1': normal(2304),
  };
  assert.deepEqual(await fatesOf(bare), { 'conv0/filters': 'quantized' });

  const numbers = [2, 2, 17, 17, 301];
  const binary = joinBytes(
    'utt1 \0B',
    ...[5, ...numbers].flatMap((number) => ['\x04', Int32Array.of(number)]),
    'none \0B\x04\0\0\0\0',
  );
  for (const [archive, text] of [
    [binary, false],
    [joinBytes('utt1 2 2 17 17 301 \nnone \n'), true],
  ]) {
    const entries = await collect(readArk(archive));
    assert.deepEqual(
      entries.map(([key, value]) => [key, value.dtype, value.toArray()]),
      [
        ['utt1', 'int32', numbers],
        ['none', 'int32', []],
      ],
    );
    assertBytes(await readAll(writeArk(entries, { text })), archive);
  }
  assert.deepEqual(
    (await (await openModel(await compress(binary))).get('utt1')).toArray(),
    numbers,
  );
  const keyless = joinBytes(
    '\0BFM \x04',
    Int32Array.of(40),
    '\x04',
    Int32Array.of(40),
    normal(1600),
  );
  assert.deepEqual(
    (await inspect(keyless)).tensors.map(({ shape }) => shape),
    [[40, 40]],
  );
});
