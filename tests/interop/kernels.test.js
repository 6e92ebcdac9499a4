import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import {
  argmax,
  CompressedMatrix,
  init,
  openModel,
  readArk,
  Tensor,
  writeArk,
} from '../../dist/index.js';
import { readScp } from '../../dist/node.js';
import { assertBytes, collect, readAll, scratchFolder } from '../js/support.js';
import { python } from './resources.js';

await init();
const KALDI = new URL('python/kaldi_peer.py', import.meta.url);
const METHODS = [
  'auto',
  'speech-feature',
  'two-byte',
  'two-byte-integer',
  'one-byte',
  'one-byte-integer',
  'one-byte-unit',
];
const hashes = (entries) =>
  entries.map(([, value]) =>
    createHash('sha1')
      .update((value.toTensor?.() ?? value).data)
      .digest('hex'),
  );

test("on 4,207 matrices, our bytes and values are Kaldi's, and each reads the other's archives", async (t) => {
  const path = scratchFolder(t);
  python(KALDI, 'write', path());
  const plain = await collect(readArk(readFileSync(path('plain.ark'))));
  assert.equal(plain.length, 4207);
  const ours = plain.map(([key, value], i) => [
    key,
    CompressedMatrix.from(value, { method: METHODS[i % 7] }),
  ]);
  for (const [name, entries, text] of [
    ['plain', plain],
    ['coded', ours],
    ['text', plain, true],
  ]) {
    writeFileSync(path('ours.ark'), await readAll(writeArk(entries, { text })));
    const theirs = readFileSync(path(`${name}.ark`));
    assertBytes(readFileSync(path('ours.ark')), theirs, name);
    assert.deepEqual(
      hashes(await collect(readArk(theirs))),
      python(KALDI, 'read', path('ours.ark')),
      name,
    );
  }
  assert.deepEqual(hashes(await collect(readScp(path('coded.scp')))), hashes(ours));
});

test('casts round as NumPy does', async (t) => {
  const path = scratchFolder(t);
  python(new URL('python/numpy_casts.py', import.meta.url), path('casts'));
  const saved = await openModel(readFileSync(path('casts')));
  for (const pair of [
    'float32 float16',
    'float64 float16',
    'float32 bfloat16',
    'float64 float32',
  ]) {
    const [from, to] = pair.split(' ');
    assertBytes((await saved.get(from)).cast(to).data, (await saved.get(pair)).data, pair);
  }
});

test("onnxruntime-web's and transformers.js's tensors are taken as they are", async () => {
  const transformers = await import('@huggingface/transformers');
  for (const Foreign of [ort.Tensor, transformers.Tensor]) {
    const foreign = new Foreign('float32', Float32Array.of(1, 9, 3, 2), [2, 2]);
    assert.equal(Tensor.from(foreign).data, foreign.data);
    assert.deepEqual(argmax(foreign).toArray(), [1, 0]);
  }
});
