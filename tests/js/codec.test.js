// What the trellis, the prediction and the copies are for.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, createFetch, decompress, decompressStream, inspect, Tensor } from 'tensorpress';
import { compressFile, decompressFile } from 'tensorpress/node';
import { serve } from './server.js';
import {
  assertBytes,
  chunked,
  failure,
  layered,
  normal,
  readAll,
  safetensors,
  scratchFolder,
  snrOf,
  transposed,
  valuesOf,
} from './support.js';
import { tfliteModel, tfliteWithWeightsBehind } from './tflite-builder.js';

const DB_PER_BIT = 20 * Math.log10(2);
const matrix = (data, rows = 500) => ['F32', [rows, data.length / rows], data];
const snrAt = async (values, bits, name = 'w') =>
  snrOf(
    values,
    await valuesOf(await compress(safetensors({ [name]: matrix(values) }), { bits }), name),
  );

test("normal values come within 0.75 dB of Shannon's bound, with all overhead counted", async () => {
  const values = normal(500000);
  for (const bits of [1, 2, 4, 9]) {
    const packed = await compress(safetensors({ w: matrix(values) }), { bits });
    const distance =
      (DB_PER_BIT * 8 * packed.length) / values.length - snrOf(values, await valuesOf(packed, 'w'));
    assert.ok(distance > 0 && distance < 0.75, `${distance} dB at ${bits} bits`);
  }
});

test("a table's mean row and its few directions cost next to nothing", async () => {
  const [rest, mean, amounts, direction] = [
    normal(250000),
    normal(500, 0.1, 2),
    normal(500, 1, 3),
    normal(500, 0.005, 4),
  ];
  const table = rest.map(
    (x, i) => x + mean[i % 500] + amounts[Math.floor(i / 500)] * direction[i % 500],
  );
  const free = snrOf(
    table,
    table.map((x, i) => x - rest[i]),
  );
  assert.ok((await snrAt(table, 4, 'embed_tokens.weight')) > free + (await snrAt(rest, 4)) - 1);
});

test('zeros stay zeros, however few or many they are', async () => {
  for (const every of [2, 20, 1000]) {
    const values = normal(250000).map((x, i) => (i % every ? x : 0));
    const restored = await valuesOf(
      await compress(safetensors({ w: matrix(values) }), { bits: 3 }),
      'w',
    );
    assert.ok(
      restored.every((x, i) => i % every || x === 0),
      `every ${every}`,
    );
  }
});

test('int8 codes with rows of different spread come within 1% of their entropy', async () => {
  const spreadOf = (i) => 2 * 2 ** ((i >> 9) % 4);
  const codes = Int8Array.from(normal(1 << 19, 1), (x, i) => Math.round(x * spreadOf(i)));
  const model = safetensors({ w: ['I8', [1024, 512], codes] });
  const packed = await compress(model);
  assertBytes(await decompress(packed), model);
  assert.ok((8 * packed.length) / codes.length < 1.01 * (2.047 + 2.5));
});

test('twins are stored once, and every way of reading finds them', async (t) => {
  const table = normal(1100 * 700);
  const model = safetensors({
    table: matrix(table, 1100),
    between: matrix(normal(250000, 1, 2)),
    turned: matrix(transposed(table, 1100), 700),
    same: matrix(table, 1100),
  });
  const path = scratchFolder(t);
  writeFileSync(path('m'), model);
  for (const options of [{}, { bits: 4 }]) {
    const packed = await compress(model, options);
    const { tensors } = await inspect(packed);
    assert.deepEqual(
      tensors.map(({ copyOf }) => copyOf),
      [undefined, undefined, 'table', 'table'],
    );
    assert.ok(packed.length < tensors[0].storedBytes + tensors[1].storedBytes + 2000);
    const restored = await decompress(packed, { threads: 1 });
    if (!options.bits) assertBytes(restored, model);
    assertBytes(await readAll(decompressStream(chunked(packed, 9999), { threads: 3 })), restored);
    assertBytes(
      await valuesOf(packed, 'turned'),
      transposed(await valuesOf(restored, 'table'), 1100),
    );

    const server = await serve({ '/m.bin.tpz': packed });
    t.after(server.close);
    const range = await createFetch()(`${server.url}/m.bin`, {
      headers: { range: 'bytes=5000000-8000000' },
    });
    assertBytes(await readAll(range.body), restored.subarray(5000000, 8000001));
    await compressFile(path('m'), path('m.tpz'), { ...options, split: 200000 });
    await decompressFile(path('m.tpz'), path('back'));
    assertBytes(
      await valuesOf(readFileSync(path('back')), 'same'),
      await valuesOf(readFileSync(path('back')), 'table'),
    );
  }
});

test('TFLite: float16 behind DEQUANTIZE and int8 weights shrink, and keep their type', async () => {
  const values = normal(256 * 256, 30);
  for (const [type, data] of [
    [1, Tensor.from(values).cast('float16').data],
    [9, Int8Array.from(values, (x) => Math.max(-127, Math.min(127, Math.round(x))))],
  ]) {
    const model = tfliteModel(data, type, 256);
    const packed = await compress(model, { bits: 4 });
    assert.ok(packed.length < values.length / 2 + 1000);
    assert.equal((await decompress(packed)).length, model.length);
    assert.ok(snrOf(await valuesOf(model, 'w'), await valuesOf(packed, 'w')) > 20);
  }
});

test('TFLite: weights past the flatbuffer are found, and shrink', async () => {
  const values = normal(256 * 256);
  const model = tfliteWithWeightsBehind(values, 256);
  assert.deepEqual(await valuesOf(model, 'w'), values);
  const packed = await compress(model, { bits: 4 });
  assert.ok(packed.length < values.length / 2 + 1000);
  assert.ok(snrOf(values, await valuesOf(packed, 'w')) > 20);
});

test('into is filled and viewed, and refused at once if it is too short', async () => {
  const model = layered(8);
  const packed = await compress(model);
  const buffer = new Uint8Array(model.length + 20).fill(7);
  const restored = await decompress(packed, { into: buffer.subarray(10) });
  assertBytes(restored, model);
  assert.deepEqual(
    [restored.buffer === buffer.buffer, restored.byteOffset, buffer[9], buffer.at(-10)],
    [true, 10, 7, 7],
  );
  await assert.rejects(
    decompress(packed.subarray(0, 24), { into: new Uint8Array(5) }),
    failure('LIMIT', /into has 5/),
  );
});

test("TFLite's int8 weights stay within ±127", async () => {
  const data = Int8Array.from(normal(256 * 256, 60), (x) =>
    Math.max(-127, Math.min(127, Math.round(x))),
  );
  for (const bits of [1.5, 3, 5]) {
    const restored = await valuesOf(await compress(tfliteModel(data, 9, 256), { bits }), 'w');
    assert.equal(restored.includes(-128), false);
    assert.ok(snrOf(Float32Array.from(data), restored) > 6 * bits - 3);
  }
});
