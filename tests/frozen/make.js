// Adds the fixtures that are not there yet. One that exists is never rewritten: every later
// release must read it.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  CompressedMatrix,
  compress,
  decompress,
  huffmanDecode,
  huffmanEncode,
  init,
  Tensor,
  tune,
  writeArk,
} from 'tensorpress';
import { compressFile } from 'tensorpress/node';
import { SAMPLES } from '../js/samples.js';
import { noise, normal, readAll, safetensors } from '../js/support.js';

await init();
const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const weights = (change = (x) => x) => Tensor.from(normal(4096).map(change));
const matrix = (tensor, type = 'F32') => [
  type,
  [64, 64],
  tensor.cast({ F32: 'float32', F16: 'float16', BF16: 'bfloat16' }[type]).data,
];
const scaled = weights((x, i) => x * 2 ** ((i >> 6) % 5) * (1 + (i % 4)));

const lossless = safetensors({
  scaled: matrix(scaled),
  half: matrix(weights(), 'F16'),
  widened: matrix(weights().cast('float16')),
  few: matrix(weights((x) => Math.round(x * 100))),
  many: matrix(weights((x) => Math.round(x * 3000) * 0.37)),
  sparse: matrix(weights((x) => Math.max(0, x))),
  zeros: matrix(weights(() => 0)),
  odd: ['F32', [50], noise(200)],
  count: ['I64', [300], new BigInt64Array(300).map((_, i) => BigInt(i))],
});
const lossy = safetensors({
  a: matrix(scaled),
  b: matrix(
    weights((x, i) => (i % 999 ? x : 3)),
    'F16',
  ),
  c: matrix(weights(), 'BF16'),
  d: matrix(weights((x, i) => x + Math.sin(i / 900))),
});

async function inParts() {
  const [input, output] = ['in', 'out'].map((name) =>
    join(tmpdir(), `tensorpress-fixture-${name}`),
  );
  writeFileSync(input, SAMPLES.onnx);
  await compressFile(input, output, { split: 8192 });
  return Buffer.concat(
    ['', '.1', '.2', '.3']
      .filter((suffix) => existsSync(output + suffix))
      .map((suffix) => readFileSync(output + suffix)),
  );
}

const FIXTURES = {
  'empty.tpz': () => compress(new Uint8Array()),
  'lossless.tpz': () => compress(lossless),
  'records.tpz': async () =>
    compress(
      await readAll(
        writeArk([['m', CompressedMatrix.from(new Tensor('float32', normal(3000), [10, 300]))]]),
      ),
    ),
  'low-bits.tpz': () =>
    compress(safetensors({ codes: ['I8', [9000], Int8Array.from(normal(9000, 20), Math.round)] })),
  'grids.tpz': () =>
    compress(lossy, { plan: { version: 1, steps: { a: 0.004, b: 0.4, c: 1.5, d: 0.01 } } }),
  'parts.tpz': inParts,
  'native.huffman': () => huffmanEncode(Int8Array.from(normal(5000, 5), Math.round)),
  'plan.json': async () =>
    JSON.stringify(await tune(SAMPLES.safetensors, { bits: 4, evaluate: () => 0 })),
};

const hashes = existsSync(pathOf('hashes.json'))
  ? JSON.parse(readFileSync(pathOf('hashes.json')))
  : {};
for (const [name, make] of Object.entries(FIXTURES)) {
  if (existsSync(pathOf(name))) continue;
  const bytes = await make();
  writeFileSync(pathOf(name), bytes);
  const decode = { tpz: decompress, huffman: huffmanDecode }[name.split('.')[1]];
  if (decode)
    hashes[name] = createHash('sha256')
      .update(await decode(bytes))
      .digest('hex');
}
writeFileSync(pathOf('hashes.json'), `${JSON.stringify(hashes, null, 2)}\n`);
