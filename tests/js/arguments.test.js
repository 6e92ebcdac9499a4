import assert from 'node:assert/strict';
import { createReadStream, readdirSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import * as api from 'tensorpress';
import * as files from 'tensorpress/node';
import { rowSamples, twoLayers } from './networks.js';
import {
  assertBytes,
  collect,
  failure,
  readAll,
  SAMPLE,
  sample,
  scratchFolder,
} from './support.js';

await api.init();
const { Tensor, CompressedMatrix, Conv2d } = api;

function detached(make) {
  const buffer = new ArrayBuffer(16);
  const value = make(buffer);
  structuredClone(buffer, { transfer: [buffer] });
  return value;
}

test('a wrong argument, in any place of any function, is never a raw TypeError', async (t) => {
  const path = scratchFolder(t);
  const [bytes, picture] = [sample(), Tensor.zeros('float32', [1, 3, 3, 3])];
  const [packed, matrix] = [await api.compress(bytes), picture.reshape([9, 3])];
  await files.compressFile(SAMPLE, path('packed'));
  writeFileSync(path('empty.scp'), '');
  const [network, running] = [twoLayers(), { runtime: ort, samples: rowSamples(4) }];
  const calls = [
    [api.init, {}],
    [api.createFetch, {}],
    ...[api.compress, api.compressStream, api.inspect, api.openModel].map((f) => [f, bytes, {}]),
    ...[api.decompress, api.decompressStream].map((f) => [f, packed, {}]),
    [api.compare, bytes, packed, {}],
    [api.tune, bytes, { bits: 4, evaluate: () => 0 }],
    [api.calibrate, network, running],
    [api.check, network, network, running],
    [files.compressFile, SAMPLE, path('out'), {}],
    [files.decompressFile, path('packed'), path('out'), {}],
    [files.readScp, path('empty.scp')],
    [api.readArk, new Uint8Array(), {}],
    [api.writeArk, [['a', matrix]], {}],
    [api.huffmanEncode, bytes, {}],
    [api.huffmanDecode, api.huffmanEncode(bytes), {}],
    ...[api.argmax, api.argmin, api.softmax, api.caffeArgmax].map((f) => [f, picture, {}]),
    ...[api.maxPool2d, api.avgPool2d].map((f) => [f, picture, { kernel: 2 }]),
    [api.topk, picture, 1, {}],
    [api.conv2d, picture, picture, {}],
    [api.add, picture, picture, {}],
    [api.linear, matrix, matrix, {}],
    [api.winogradMatrices, 2, 3, {}],
    [api.packWinogradWeights, picture, { unit: 2 }],
    [api.toNC4HW4, picture],
    [api.fromNC4HW4, api.toNC4HW4(picture), 3],
    [api.chain, () => picture],
    [Tensor.from, [1], 'float32'],
    [(...args) => new Tensor(...args), 'float32', [1], [1]],
    [(...args) => new Conv2d(...args), picture, {}],
    [(...args) => new Conv2d(picture).run(...args), picture, {}],
    [CompressedMatrix.from, matrix, {}],
    [CompressedMatrix.fromBytes, CompressedMatrix.from(matrix).toBytes()],
  ];
  const wrong = [
    ...[null, 5, [null], { signal: {} }, { onProgress: 1 }, { stallMs: -1 }, { match: null }],
    ...[
      (buffer) => buffer,
      (buffer) => new Uint8Array(buffer),
      (buffer) => new DataView(buffer),
    ].map(detached),
  ];
  async function complete(call, args) {
    const result = await call(...args);
    if (result?.[Symbol.asyncIterator]) await collect(result);
  }
  const raw = [];
  for (const [call, ...args] of calls) {
    // Were an earlier argument refused, the later ones would never be looked at.
    await complete(call, args).catch((error) => raw.push(`${call.name}, all right: ${error}`));
    for (const place of args.keys()) {
      for (const [i, value] of wrong.entries()) {
        try {
          await complete(call, args.with(place, value));
        } catch (error) {
          if (!(error instanceof api.TensorpressError))
            raw.push(`${call.name}, argument ${place}, value ${i}: ${error}`);
        }
      }
    }
  }
  assert.deepEqual(raw, []);
  await assert.rejects(api.compress(wrong.at(-2)), failure('INVALID_ARGUMENT', /detached/));
});

test('an unknown option is an error that names the nearest right one', async (t) => {
  const path = scratchFolder(t);
  const [bytes, picture] = [sample(), Tensor.zeros('float32', [1, 3, 3, 3])];
  for (const [call, nearest] of [
    [() => files.compressFile(SAMPLE, path('out'), { size: '100kB' }), 'targetBytes'],
    [() => files.decompressFile(SAMPLE, path('out'), { overwite: true }), 'overwrite'],
    [() => api.compress(bytes, { bit: 4 }), 'bits'],
    [() => api.decompress(bytes, { cachekey: 'a' }), 'cacheKey'],
    [() => api.createFetch({ update: true }), 'updates'],
    [() => api.tune(bytes, { maxerror: 1, evaluate: () => 0 }), 'maxError'],
    [() => api.calibrate(bytes, { runtime: ort, sample: [] }), 'samples'],
    [() => api.conv2d(picture, picture, { pading: 1 }), 'padding'],
  ])
    await assert.rejects(
      async () => call(),
      failure('INVALID_ARGUMENT', new RegExp(`mean "?${nearest}`)),
    );
  assert.deepEqual(readdirSync(path()), []);
});

test('any async iterable of bytes is a source, even one that reuses its buffer', async () => {
  const bytes = sample();
  async function* reusing() {
    const buffer = new Uint8Array(9999);
    for (let at = 0; at < bytes.length; at += buffer.length) {
      const chunk = bytes.subarray(at, at + buffer.length);
      buffer.set(chunk);
      yield buffer.subarray(0, chunk.length);
    }
  }
  const expected = await api.compress(bytes);
  assertBytes(await api.compress(createReadStream(SAMPLE)), expected);
  assertBytes(await readAll(api.compressStream(reusing())), expected);
  await assert.rejects(
    api.compress(createReadStream(SAMPLE, 'latin1')),
    failure('INVALID_ARGUMENT', /String/),
  );
});
