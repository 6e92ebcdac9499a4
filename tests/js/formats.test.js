import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, decompress, inspect, openModel, readArk, Tensor } from 'tensorpress';
import { initializer, message, node, onnxModel } from './onnx-builder.js';
import { SAMPLES, tfjs, WEIGHTS } from './samples.js';
import {
  assertBytes,
  cli,
  collect,
  failure,
  joinBytes,
  noise,
  normal,
  safetensors,
  scratchFolder,
  warningsOf,
} from './support.js';

async function assertHoldsWeights(input) {
  const model = await openModel(input);
  assert.ok((await model.get(model.names[0])).equals(new Tensor('float32', WEIGHTS, [64, 64])));
}

for (const [format, sample] of Object.entries(SAMPLES)) {
  test(`${format} is told from its content, and read plain and packed`, async () => {
    for (const input of [sample, await compress(sample)]) {
      assert.equal((await inspect(input)).format, format);
      await assertHoldsWeights(input);
    }
  });

  test(`${format}, cut off, is a warning for compress and the same error for inspect`, async () => {
    const cut =
      format === 'tfjs' ? { ...sample, 'shard 1.bin': noise(9) } : { m: sample.subarray(0, -100) };
    const { result, codes, text } = await warningsOf((options) => compress(cut, options));
    assert.deepEqual(codes, ['MALFORMED']);
    for (const [path, bytes] of Object.entries(cut))
      assertBytes(await decompress(result[path]), bytes);
    await assert.rejects(
      inspect(cut),
      (error) => error.code === 'TRUNCATED' && text.startsWith(error.message),
    );
  });
}

test('model.json reads as Windows saves it', async () => {
  const text = Buffer.from(SAMPLES.tfjs['model.json'])
    .toString()
    .replaceAll('\n', '\r\n')
    .replace('"shard 0', '".\\\\shard 0');
  const { 'model.json': _, ...shards } = SAMPLES.tfjs;
  await assertHoldsWeights({ ...shards, 'MODEL.JSON': Buffer.from(`\ufeff${text}`) });

  const wide = { ...shards, 'model.json': Buffer.from(`\ufeff${text}`, 'utf16le') };
  await assert.rejects(inspect(wide), failure('CORRUPT', /tfjs.*not valid UTF-8 text of JSON/));
  assertBytes(await decompress((await compress(wide))['model.json']), wide['model.json']);
  await assert.rejects(
    collect(readArk(Buffer.from('\ufeffutt [ 1 2 ]\n', 'utf16le'))),
    failure('CORRUPT', /not valid UTF-8 text of a Kaldi archive/),
  );
});

test("TF.js's quantized weights and strings", async () => {
  const weights = [
    { name: 's', dtype: 'string', shape: [1] },
    {
      name: 'a',
      dtype: 'float32',
      shape: [2],
      quantization: { dtype: 'uint8', scale: 0.5, min: -1 },
    },
    { name: 'b', dtype: 'int32', shape: [1], quantization: { dtype: 'uint16', scale: 2, min: 1 } },
    { name: 'c', dtype: 'float32', shape: [1], quantization: { dtype: 'float16' } },
  ];
  const model = await openModel(
    await compress(
      tfjs(
        weights,
        joinBytes(Uint32Array.of(3), 'abc', Uint8Array.of(0, 5), Uint16Array.of(300, 0x3c00)),
        [2, 10],
      ),
    ),
  );
  assert.deepEqual(
    await Promise.all(['a', 'b', 'c'].map(async (name) => (await model.get(name)).toArray())),
    [[-1, 1.5], [601], [1]],
  );
});

test("a path that leaves the model's folder is refused, and a missing file is named", async () => {
  const external = (location) =>
    onnxModel({
      shape: [1],
      nodes: [],
      initializers: [{ 1: 1, 2: 1, 8: 'w', 13: { 1: 'location', 2: location }, 14: 1 }],
    });
  for (const path of [
    '../secret',
    'a/../../b',
    '/etc/passwd',
    '..\\x',
    'C:\\x',
    'https://example.com/x',
  ]) {
    await assert.rejects(
      inspect({ 'm/model.onnx': external(path), secret: noise(4) }),
      failure('CORRUPT', /leaves the model's folder/),
    );
  }
  await assert.rejects(inspect(external('data')), failure('IO', /data.*folder/));
  assert.deepEqual((await warningsOf((options) => compress(external('data'), options))).codes, [
    'MISSING_FILE',
  ]);
});

test('nesting has a limit, and names that repeat are told apart', async () => {
  let graph = message({});
  for (let depth = 0; depth < 200; depth++) graph = message({ 1: { 5: { 6: graph } } });
  await assert.rejects(inspect(message({ 1: 8, 7: graph })), failure('LIMIT', /nested/));
  const twice = onnxModel({
    shape: [1],
    nodes: [node('Relu', ['x'], ['y'])],
    initializers: [0, 1].map(() => initializer('w', [1], normal(1))),
  });
  assert.deepEqual((await openModel({ a: twice, b: SAMPLES.onnx })).names, ['a:w', 'a:w#2', 'b:w']);
});

test('floats are found in an unknown file, at any alignment', async () => {
  const floats = Tensor.from(normal(200000));
  for (const [dtype, name] of [
    ['float32', 'F32'],
    ['float16', 'F16'],
    ['bfloat16', 'BF16'],
  ]) {
    const { data } = floats.cast(dtype);
    const known = await compress(safetensors({ w: [name, [data.length], data] }));
    for (const shift of [0, 1, 2, 3]) {
      const dump = joinBytes('some header '.repeat(99), noise(shift), data, 'tail');
      const packed = await compress(dump);
      assertBytes(await decompress(packed), dump);
      assert.ok(packed.length < 1.005 * known.length, `${dtype} at ${shift}`);
    }
  }
});

test('a folder gives a folder, and back; links are followed, loops are not', (t) => {
  const path = scratchFolder(t);
  mkdirSync(path('model/sub'), { recursive: true });
  for (const [name, bytes] of Object.entries(SAMPLES.tfjs)) {
    writeFileSync(path(`blob ${name}`), bytes);
    symlinkSync(`../../blob ${name}`, path('model/sub', name));
  }
  symlinkSync('..', path('model/sub/loop'));
  assert.match(cli(['compress', `${path('model')}/`]).err, /loop/);
  assert.deepEqual(readdirSync(path('model.tpz/sub')), [
    'model.json.tpz',
    'shard 0.bin.tpz',
    'shard 1.bin.tpz',
  ]);
  for (const input of ['model.tpz', 'model.tpz/sub/model.json.tpz'])
    assert.match(cli(['inspect', path(input)]).out, /dense\/kernel/);
  assert.equal(cli(['decompress', path('model.tpz'), '-o', path('back')]).status, 0);
  for (const [name, bytes] of Object.entries(SAMPLES.tfjs))
    assertBytes(readFileSync(path('back/sub', name)), bytes);
});
