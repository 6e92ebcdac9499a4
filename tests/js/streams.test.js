import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { compress, compressStream, decompress, decompressStream, inspect } from 'tensorpress';
import { assertBytes, chunked, failure, layered, readAll, sample, warningsOf } from './support.js';

const large = layered(40);
const packed = await compress(large, { threads: 1 });

test('every kind of source, in any chunks, gives the same bytes', async () => {
  const expected = await compress(sample());
  const kinds = [
    (b) => b.slice().buffer,
    (b) => Buffer.from(b),
    (b) => new Blob([b]),
    (b) => new Response(b),
    (b) => chunked(b, 997),
    (b) => chunked(b, 1e7),
  ];
  for (const kind of kinds) {
    assertBytes(await compress(kind(sample())), expected);
    assertBytes(await readAll(compressStream(kind(sample()))), expected);
    assertBytes(await decompress(kind(expected)), sample());
    assertBytes(await readAll(decompressStream(kind(expected))), sample());
    assert.equal((await inspect(kind(expected))).tensors.length, 10);
  }
});

test('a long stream is compressed without knowing its length', async () => {
  const streamed = await readAll(compressStream(chunked(large, 65536)));
  assert.equal(streamed.length, packed.length);
  assertBytes(await decompress(streamed), large);
  assert.equal((await inspect(streamed)).originalBytes, large.length);
  await assert.rejects(decompress(streamed, { maxOutputBytes: 5e6 }), failure('LIMIT'));
});

test('a long stream that ends inside a tensor is kept exactly, with a warning', async () => {
  const cut = large.subarray(0, 20_500_001);
  const { result, codes } = await warningsOf((options) =>
    readAll(compressStream(chunked(cut, 65536), options)),
  );
  assert.deepEqual(codes, ['MALFORMED']);
  assertBytes(await decompress(result), cut);
});

for (const [name, transform, whole, input] of [
  ['compress', compressStream, compress, large],
  ['decompress', decompressStream, decompress, packed],
]) {
  test(`${name}: an unread stream stops pulling, and cancelling reaches the source`, async () => {
    const source = chunked(input, 65536);
    const reader = transform(source, { threads: 1 }).getReader();
    await reader.read();
    await pause(200);
    assert.ok(source.taken < 10e6, `took ${source.taken} bytes`);
    await reader.cancel();
    assert.ok(source.cancelled);
  });

  test(`${name}: progress rises to the size of the input`, async () => {
    const seen = [];
    await whole(input, { onProgress: (progress) => seen.push(progress) });
    assert.ok(
      seen.length >= 40 && seen.every(({ done }, i) => i === 0 || done >= seen[i - 1].done),
    );
    assert.deepEqual(seen.at(-1), { done: input.length, total: input.length });
  });

  test(`${name}: abort works before, during, and while the source stalls`, async () => {
    const aborted = { name: 'AbortError' };
    await assert.rejects(whole(input, { signal: AbortSignal.abort() }), aborted);
    await assert.rejects(readAll(transform(input, { signal: AbortSignal.abort() })), aborted);
    const during = new AbortController();
    let calls = 0;
    await assert.rejects(
      whole(input, { signal: during.signal, onProgress: () => ++calls === 3 && during.abort() }),
      aborted,
    );
    assert.equal(calls, 3);
    const later = new AbortController();
    setTimeout(() => later.abort(), 20);
    await assert.rejects(whole(new ReadableStream(), { signal: later.signal }), aborted);
  });

  test(`${name}: a failing source is an IO error with its cause`, async () => {
    const source = new ReadableStream({
      pull: (controller) => controller.error(new Error('cable')),
    });
    await assert.rejects(whole(source), failure('IO', /cable/));
  });
}

test('a frame comes out without waiting for the next one', async () => {
  const stalled = new ReadableStream({
    start: (controller) => controller.enqueue(packed.slice(0, 900_000)),
  });
  const reader = decompressStream(stalled).getReader();
  const { value } = await reader.read();
  assertBytes(value, large.subarray(0, value.length));
  await reader.cancel();
});
