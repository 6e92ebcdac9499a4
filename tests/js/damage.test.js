import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compress, decompress, decompressStream, inspect } from 'tensorpress';
import {
  assertBytes,
  failure,
  joinBytes,
  layered,
  normal,
  readAll,
  recordsOf,
  runScript,
  safetensors,
} from './support.js';

const small = safetensors({ w: ['F32', [20, 20], normal(400)] });
const smallPacked = await compress(small);
const [header, ...records] = recordsOf(await compress(layered(3)));

test('every truncation is TRUNCATED, and the next call works', async () => {
  for (let size = 0; size < smallPacked.length; size++) {
    for (const read of [decompress, inspect]) {
      if (read === decompress || size >= 4)
        await assert.rejects(read(smallPacked.subarray(0, size)), failure('TRUNCATED'));
    }
  }
  assertBytes(await decompress(smallPacked), small);
});

test('no altered byte gives wrong bytes, and hardly any goes unnoticed', async () => {
  let unnoticed = 0;
  for (let at = 0; at < smallPacked.length; at++) {
    for (const mask of [1, 0x80]) {
      const altered = smallPacked.with(at, smallPacked[at] ^ mask);
      const restored = await decompress(altered).catch(
        (error) => void failure('CORRUPT|TRUNCATED|UNSUPPORTED')(error),
      );
      if (restored) assertBytes(restored, small);
      if (restored) unnoticed++;
    }
  }
  assert.ok(unnoticed <= 4, `${unnoticed} changes left the output as it was`);
});

test('a frame that is lost, repeated, swapped or foreign is CORRUPT', async () => {
  const [a, b, c, ...rest] = records;
  const foreign = recordsOf(await compress(layered(3, 10)))[2];
  for (const frames of [
    [a, c],
    [a, b],
    [a, a, c],
    [a, b, c, c],
    [a, c, b],
    [a, foreign, c],
  ]) {
    const damaged = joinBytes(header, ...frames, ...rest);
    await assert.rejects(decompress(damaged), failure('CORRUPT'));
    await assert.rejects(readAll(decompressStream(damaged)), failure('CORRUPT'));
  }
  await assert.rejects(decompress(joinBytes(header, ...records, 'x')), failure('CORRUPT', /stray/));
});

test('a newer version, flag, record or codec is UNSUPPORTED', async () => {
  const codecAt = 24 + 17 + 1;
  const plain = await compress(new Uint8Array(10).map((_, i) => i));
  for (const newer of [
    plain.with(4, 4),
    plain.with(5, 0x10),
    plain.with(24, 10),
    plain.with(codecAt, 99),
  ]) {
    await assert.rejects(decompress(newer), failure('UNSUPPORTED', /newer/));
  }
});

test('maxOutputBytes refuses at once', async () => {
  await assert.rejects(
    decompress(header, { maxOutputBytes: 1000 }),
    failure('LIMIT', /maxOutputBytes/),
  );
  assertBytes(await decompress(smallPacked, { maxOutputBytes: small.length }), small);
});

test("a header's length is not allocated before a frame verifies, and too much points to the stream", () => {
  const printed = runScript(`
    import { compressStream, decompress } from 'tensorpress';
    // A real header for a file of this size: the first chunk of its .tpz.
    const headerFor = async (size) => {
      const blob = { [Symbol.toStringTag]: 'Blob', size, slice: () => new Blob([new Uint8Array(4096)]) };
      const reader = compressStream(blob, { threads: 1 }).getReader();
      const { value } = await reader.read();
      await reader.cancel();
      return value;
    };
    const report = (error) => console.log(error.code, /decompressStream/.test(error.message), process.memoryUsage().arrayBuffers < 1e8);
    await decompress(await headerFor(3e9)).catch(report);
    await decompress(await headerFor(1e13)).catch(report);`);
  assert.equal(printed, 'TRUNCATED false true\nLIMIT true true');
});
