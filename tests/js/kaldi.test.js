import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { CompressedMatrix, init, readArk, Tensor, writeArk } from 'tensorpress';
import { readScp } from 'tensorpress/node';
import {
  assertBytes,
  chunked,
  collect,
  failure,
  fromBase64,
  golden,
  joinBytes,
  normal,
  readAll,
  scratchFolder,
} from './support.js';

await init();
const plain = (entries) =>
  entries.map(([key, value]) => [key, (value.toTensor?.() ?? value).toArray()]);
const matrix = Tensor.from([
  [1, 2.5, -3],
  [4, 5, 1e-9],
]);

test("Kaldi's bytes and values", () => {
  for (const { name, method, shape, input, bytes, decoded } of golden('kaldi')) {
    const tensor = new Tensor('float32', fromBase64(input).buffer, shape);
    for (const from of [tensor, tensor.cast('float64')])
      assertBytes(
        CompressedMatrix.from(from, { method }).toBytes(),
        fromBase64(bytes),
        `${name} ${method}`,
      );
    assertBytes(
      CompressedMatrix.fromBytes(fromBase64(bytes)).toTensor().data,
      fromBase64(decoded),
      `${name} ${method}`,
    );
  }
});

test('rows, columns and blocks are those of the whole, across tiles', () => {
  for (const method of ['speech-feature', 'two-byte', 'one-byte']) {
    const source = new Tensor('float32', normal(1100 * 601, 1), [1100, 601]);
    const compressed = CompressedMatrix.from(source, { method });
    assert.ok(
      compressed.toTensor().data.every((value, i) => Math.abs(value - source.data[i]) < 0.05),
    );
    const whole = compressed.toTensor().toArray();
    assert.deepEqual(compressed.row(1099).toArray(), whole[1099]);
    assert.deepEqual(
      compressed.column(600).toArray(),
      whole.map((row) => row[600]),
    );
    assert.deepEqual(
      compressed.block(700, 400, 590, 11).toArray(),
      whole.slice(700).map((row) => row.slice(590)),
    );
    assert.throws(() => compressed.block(700, 401, 0, 1), failure('INVALID_ARGUMENT', /rows/));
  }
});

test('empty, plain and impossible matrices', async () => {
  assertBytes(
    CompressedMatrix.from(Tensor.zeros('float32', [0, 3])).toBytes(),
    joinBytes('CM ', new Uint8Array(16)),
  );
  const kaldisOwn = joinBytes('a \0BCM junk', new Uint8Array(16), 'b  [ 1 ]\n');
  assert.deepEqual(plain(await collect(readArk(kaldisOwn))), [
    ['a', []],
    ['b', [1]],
  ]);
  const expected = CompressedMatrix.from(matrix);
  const written = await readAll(writeArk([['k', matrix.cast('float64')]]));
  for (const bytes of [
    written.subarray(2),
    written.subarray(4),
    joinBytes('[ 1 2.5 -3\n4 5 1e-9 ]'),
  ])
    assertBytes(CompressedMatrix.fromBytes(bytes).toBytes(), expected.toBytes());
  for (const bad of [
    [Number.NaN, 1],
    [Infinity, 1],
    [3e38, -3e38],
  ])
    assert.throws(
      () => CompressedMatrix.from(Tensor.from([bad])),
      failure('INVALID_ARGUMENT', /matrix/),
    );
});

test('archives round-trip in any chunks, and text reads as people save it', async () => {
  const entries = [
    ['é', matrix],
    ['v', Tensor.from([1, 2], 'float64')],
    ['c', CompressedMatrix.from(Tensor.from([[0, 255]]), { method: 'one-byte-integer' })],
  ];
  assert.deepEqual(
    plain(await collect(readArk(chunked(await readAll(writeArk(entries)), 3)))),
    plain(entries),
  );
  const text = await new Response(writeArk(entries, { text: true })).text();
  assert.equal(text, 'é  [\n  1 2.5 -3 \n  4 5 1e-09 ]\nv  [ 1 2 ]\nc  [\n  0 255 ]\n');
  for (const saved of [
    text.replaceAll('\n', '\r\n'),
    text.replaceAll(' ', '\t'),
    text.replaceAll('\n', '\n\n'),
    `\ufeff${text}`,
    text.trim(),
  ]) {
    assert.deepEqual(plain(await collect(readArk(joinBytes(saved)))), plain(entries));
  }
});

test('a cut-off archive, or a header that claims too much, names the key and offset', async () => {
  const archive = await readAll(writeArk([['utt', CompressedMatrix.from(matrix)]]));
  for (let size = 4; size < archive.length; size++)
    await assert.rejects(
      collect(readArk(archive.subarray(0, size))),
      failure('TRUNCATED', /"utt" at offset 4/),
    );
  const greedy = joinBytes('utt \0BCM ', Float32Array.of(0, 1), Int32Array.of(2e9, 2e9));
  for (const source of [greedy, chunked(greedy, 5)])
    await assert.rejects(collect(readArk(source)), failure('TRUNCATED', /"utt"/));
  await assert.rejects(collect(readArk(joinBytes('a [ 1 2\n3 ]'))), failure('CORRUPT', /row 1/));
  await assert.rejects(readAll(writeArk([['a b', matrix]])), failure('INVALID_ARGUMENT', /key/));
});

test('script files, with ranges, and never a pipe', async (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('a b.ark'), await readAll(writeArk([['m', matrix]])));
  writeFileSync(
    path('x.scp'),
    `\ufeffall ${path('a b.ark')}:2\r\n\r\nrow\ta b.ark:2[1:1]\nblock a b.ark:2[0:1,0:1]`,
  );
  assert.deepEqual(plain(await collect(readScp(path('x.scp')))), [
    ['all', matrix.toArray()],
    ['row', matrix.toArray().slice(1)],
    [
      'block',
      [
        [1, 2.5],
        [4, 5],
      ],
    ],
  ]);
  for (const [line, code] of [
    ['k cat a.ark |', 'UNSUPPORTED'],
    ['k a b.ark:2[0:9]', 'CORRUPT'],
    ['k none.ark:0', 'IO'],
  ]) {
    writeFileSync(path('x.scp'), line);
    await assert.rejects(collect(readScp(path('x.scp'))), failure(code, /line 1/));
  }
});
