import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { compress, decompress, inspect } from 'tensorpress';
import {
  assertBytes,
  bytesOf,
  failure,
  joinBytes,
  noise,
  normal,
  safetensors,
  sample,
  warningsOf,
  withHeader,
} from './support.js';

async function roundTrip(original, options) {
  const before = original.slice();
  const packed = await compress(original, options);
  const restored = await decompress(packed);
  assertBytes(restored, before);
  assertBytes(original, before, 'the input was changed');
  assert.ok(
    packed.length <= 1.001 * original.length + 128,
    `grew from ${original.length} to ${packed.length}`,
  );
  for (const bytes of [packed, restored]) assert.equal(bytes.buffer.byteLength, bytes.length);
  return packed;
}

test('the sample comes back exactly, 9% smaller than gzip makes it', async () => {
  assert.ok((await roundTrip(sample())).length < 0.91 * gzipSync(sample(), { level: 9 }).length);
});

test('every type survives with any bit pattern, at every alignment', async () => {
  const widths = {
    F64: 8,
    F32: 4,
    F16: 2,
    BF16: 2,
    F8_E4M3: 1,
    F8_E5M2: 1,
    I64: 8,
    U64: 8,
    I32: 4,
    U32: 4,
    I16: 2,
    U16: 2,
    I8: 1,
    U8: 1,
    BOOL: 1,
  };
  const odd = Uint32Array.of(0x7fc00001, 0xff800001, 0x80000000, 1, 0x7f800000, 0x007fffff);
  const data = joinBytes(normal(20000), odd, noise(800), normal(20000, 1e-30));
  for (let shift = 0; shift < 8; shift++) {
    const tensors = Object.entries(widths).map(([dtype, width]) => [
      dtype,
      [dtype, [data.length / width], data],
    ]);
    const model = safetensors({
      shift: ['U8', [shift], noise(shift)],
      ...Object.fromEntries(tensors),
    });
    const info = await inspect(await roundTrip(model));
    assert.deepEqual(
      info.tensors.slice(1, 7).map(({ dtype }) => dtype),
      ['float64', 'float32', 'float16', 'bfloat16', 'float8_e4m3', 'float8_e5m2'],
    );
  }
});

test('any bytes round-trip, and grow by at most 0.1% + 128', async () => {
  for (const size of [0, 1, 23, 24, 1000, 2 ** 20, 2 ** 20 + 1, 5e6]) await roundTrip(noise(size));
  const repeats = fc.array(fc.tuple(fc.uint8Array({ maxLength: 40 }), fc.nat(400)));
  const build = (runs) => joinBytes(...runs.flatMap(([run, times]) => Array(times).fill(run)));
  await fc.assert(
    fc.asyncProperty(repeats, async (runs) => void (await roundTrip(build(runs)))),
    { seed: 1, numRuns: 200 },
  );
});

test('an index that would break that promise is left out, and inspect still works', async () => {
  const name = Buffer.from(noise(40)).toString('base64');
  const packed = await roundTrip(safetensors({ [name]: ['U8', [3000], noise(3000, 2)] }));
  assert.deepEqual(
    (await inspect(packed)).tensors.map((tensor) => tensor.name),
    [name],
  );
});

test('thousands of tiny tensors cost little more than their values in one', async () => {
  const values = normal(5000 * 64);
  const entries = Array.from({ length: 5000 }, (_, i) => [
    `t${i}`,
    ['F32', [64], values.subarray(64 * i, 64 * i + 64)],
  ]);
  const model = safetensors(Object.fromEntries(entries));
  const header = gzipSync(model.subarray(0, -values.byteLength)).length;
  const inOne = await compress(safetensors({ all: ['F32', [values.length], values] }));
  const packed = await roundTrip(model);
  assert.ok(packed.length < 1.003 * inOne.length + header);
  assert.equal((await inspect(packed)).tensors.length, 5000);
});

test('inspect says the same of a model and of its .tpz, and adds up', async () => {
  const packed = await compress(sample());
  const [plain, info] = [await inspect(sample()), await inspect(packed)];
  const facts = ({ tensors }) => tensors.map(({ storedBytes: _, ...rest }) => rest);
  assert.deepEqual(facts(info), facts(plain));
  assert.deepEqual(
    facts(info).find(({ name }) => name === 'conv2.weight'),
    { name: 'conv2.weight', dtype: 'float32', shape: [64, 32, 3, 3], originalBytes: 73728 },
  );
  assert.deepEqual(
    { ...info, tensors: 0 },
    {
      format: 'safetensors',
      originalBytes: sample().length,
      storedBytes: packed.length,
      lossless: true,
      tensors: 0,
    },
  );
  const overhead =
    packed.length - info.tensors.reduce((total, { storedBytes }) => total + storedBytes, 0);
  assert.ok(overhead > 0 && overhead < 1000);
});

test('a broken header is a warning for compress and an error for inspect', async () => {
  const data = bytesOf(normal(100));
  const entry = (changes) =>
    withHeader({ a: { dtype: 'F32', shape: [100], data_offsets: [0, 400], ...changes } }, data);
  const broken = [
    [withHeader('{"a": {"dtype": ', data), /not valid JSON/],
    [entry({ shape: [99] }), /"a" has 400 bytes, where its shape needs 396/],
    [entry({ shape: [2 ** 40, 2 ** 40] }), /overflows/],
    [entry({ shape: [-1] }), /invalid shape/],
    [entry({ data_offsets: [400, 0] }), /data_offsets/],
    [entry({}).slice(0, -1), /past the end/],
    [entry({}).fill(255, 0, 8), /header claims/],
    [withHeader(`{"a":${'['.repeat(1e6)}`), /nested/],
  ];
  for (const [model, pattern] of broken) {
    const { codes, text } = await warningsOf((options) => roundTrip(model, options));
    assert.deepEqual(codes, ['MALFORMED']);
    assert.match(text, pattern);
    await assert.rejects(inspect(model), failure('CORRUPT|TRUNCATED|LIMIT', pattern));
  }
});

test('a Git LFS pointer or an HTML page is named as such', async () => {
  const impostors = [
    ['version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n', /Git LFS/],
    ['\ufeff\n<!DOCTYPE html>\n<title>404</title>', /HTML/],
    ['<script type="module" src="/@vite/client"></script>', /HTML/],
  ];
  for (const [content, pattern] of impostors) {
    const bytes = joinBytes(content);
    assert.match((await warningsOf((options) => roundTrip(bytes, options))).text, pattern);
    for (const read of [inspect, decompress])
      await assert.rejects(read(bytes), failure('CORRUPT', pattern));
  }
});

test('wrong arguments are named', async () => {
  for (const input of [undefined, null, 5, [1, 2]])
    await assert.rejects(compress(input), failure('INVALID_ARGUMENT', /input/));
  await assert.rejects(compress('model.onnx'), failure('INVALID_ARGUMENT', /tensorpress\/node/));
  await assert.rejects(compress(sample(), { threads: 0 }), failure('INVALID_ARGUMENT', /threads/));
});
