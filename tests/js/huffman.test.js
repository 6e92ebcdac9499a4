import assert from 'node:assert/strict';
import { test } from 'node:test';
import { constants, deflateRawSync } from 'node:zlib';
import { huffmanDecode, huffmanEncode, init } from 'tensorpress';
import { assertBytes, failure, noise, normal, runScript } from './support.js';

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
