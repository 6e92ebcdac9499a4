import assert from 'node:assert/strict';
import { test } from 'node:test';
import { constants, deflateRawSync } from 'node:zlib';
import { huffmanDecode, huffmanEncode, init } from 'tensorpress';
import {
  assertBytes,
  failure,
  fromBase64,
  golden,
  joinBytes,
  noise,
  normal,
  runScript,
} from './support.js';

await init();
const weights = (count) => Int8Array.from(normal(count, 12), Math.round);

test('synchronous functions say when init is missing', () => {
  const script = `import { huffmanEncode } from 'tensorpress';
    try { huffmanEncode(new Uint8Array()); } catch (error) { console.log(error.code, error.message); }`;
  assert.match(runScript(script), /^NOT_READY .*await init\(\)/);
});

test('the native format round-trips, stores noise, and is as small as zlib makes it', () => {
  for (const data of [
    weights(0),
    weights(1),
    weights(700001),
    new Uint8Array(1e6),
    noise(300000),
  ]) {
    const coded = huffmanEncode(data);
    assertBytes(huffmanDecode(coded), data);
    assert.ok(coded.length <= data.length + 20);
    assert.ok(
      coded.length <=
        1.002 * deflateRawSync(data, { strategy: constants.Z_HUFFMAN_ONLY }).length + 20,
    );
  }
});

test('bad native input is refused', () => {
  const coded = huffmanEncode(weights(500));
  for (let size = 0; size < coded.length; size++)
    assert.throws(() => huffmanDecode(coded.subarray(0, size)), failure('TRUNCATED'));
  assert.throws(() => huffmanDecode(Uint8Array.of(1, 255, 255, 255, 255)), failure('TRUNCATED'));
  assert.throws(() => huffmanDecode(coded.with(0, 2)), failure('UNSUPPORTED'));
  assert.throws(() => huffmanEncode([1, 2]), failure('INVALID_ARGUMENT', /data/));
});

const MINDSPORE = { format: 'mindspore' };

test("MindSpore's streams decode, and ours have its keys and its size", () => {
  for (const { data, stream, bitsBytes } of golden('mindspore-huffman')) {
    assertBytes(huffmanDecode(fromBase64(stream), MINDSPORE), fromBase64(data));
    const ours = huffmanEncode(fromBase64(data), MINDSPORE);
    const [keys, codes] = Buffer.from(ours).toString('latin1').split('#');
    assert.equal(keys, atob(stream).split('#')[0]);
    assert.equal(ours.length - keys.length - codes.length - 2, bitsBytes);
    assertBytes(huffmanDecode(ours, MINDSPORE), fromBase64(data));
  }
  assertBytes(huffmanEncode(new Int8Array(), MINDSPORE), joinBytes('128 #0 #\0'));
  assertBytes(huffmanDecode(huffmanEncode(weights(700001), MINDSPORE), MINDSPORE), weights(700001));
});

test('any prefix code is read, and a broken table is refused', () => {
  const long = joinBytes(`-5 128 #${'1'.repeat(72)} 0 #`, new Uint8Array(9).fill(255), '\0');
  assert.deepEqual(huffmanDecode(long, MINDSPORE), Int8Array.of(-5));
  const broken = [
    ['1 128 #0 01 #\0', /prefix/],
    ['1 128 #01 0 #\0', /prefix/],
    ['1 #0 #\0', /end mark/],
    ['128 129 #0 1 #\0', /-128 to 128/],
    ['1 128 #0 #\0', /as many/],
    ['1 128 #0 1 #\0', /end mark/],
    ['1 128 #0', /table/],
  ];
  for (const [stream, pattern] of broken)
    assert.throws(
      () => huffmanDecode(joinBytes(stream), MINDSPORE),
      failure('CORRUPT|TRUNCATED', pattern),
    );
});
