import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compare, compress, decompress, inspect, openModel } from '../../dist/index.js';
import { npy, SAMPLES as SMALL } from '../js/samples.js';
import { assertBytes, bytesOf, cli, failure, normal, scratchFolder } from '../js/support.js';
import {
  ESRGAN,
  filesOf,
  HANDS,
  load,
  MINILM_INT8,
  MINILM_ONNX,
  OCR,
  VAD,
  written,
} from './models.js';
import { here, hubFile, python } from './resources.js';

const digest = (data) => createHash('sha1').update(bytesOf(data)).digest('hex');
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

async function listing(input) {
  const model = await openModel(input);
  const rows = [];
  for (const { name, dtype, shape } of (await inspect(input)).tensors) {
    rows.push([
      name.replace(/#\d+$/, ''),
      dtype,
      shape,
      dtype[0] === 'q' ? null : digest((await model.get(name)).data),
    ]);
  }
  return sorted(rows);
}

async function assertRoundTrip(model, format, expected) {
  const packed = await compress(model, { onWarning: ({ message }) => assert.fail(message) });
  for (const [i, bytes] of filesOf(packed).entries())
    assertBytes(await decompress(bytes), filesOf(model)[i]);
  for (const input of [model, packed]) {
    assert.equal((await inspect(input)).format, format);
    assert.deepEqual(await listing(input), sorted(expected));
  }
}

const IN_FOLDERS = ['external/model.onnx', 'sharded/model.safetensors.index.json'].map(written);
const SAMPLES = {
  onnx: [MINILM_ONNX, MINILM_INT8, OCR, VAD, written('typed.onnx'), IN_FOLDERS[0]],
  gguf: ['float.gguf', 'q4_0.gguf', 'mixed.gguf'].map(written),
  npy: ['v1.NPY', 'v2.NPY', 'v3.NPY'].map(written),
  npz: ['minilm.npz', 'deflated.npz', 'streamed.npz', 'zip64.npz'].map(written),
  kaldi: ['plain.ark', 'coded.ark'].map(written),
  safetensors: [IN_FOLDERS[1]],
};
const theirs = python(
  new URL('python/list_tensors.py', import.meta.url),
  ...Object.values(SAMPLES).flat(),
);

for (const [format, paths] of Object.entries(SAMPLES)) {
  for (const path of paths) {
    test(`${basename(dirname(path))}/${basename(path)} round-trips, and reads as its own library reads it`, () =>
      assertRoundTrip(
        load(IN_FOLDERS.includes(path) ? dirname(path) : path),
        format,
        theirs[path],
      ));
  }
}

test('a TF.js model round-trips, and reads as TF.js reads it', async () => {
  const files = load(ESRGAN);
  const [{ paths, weights }] = JSON.parse(files['model.json']).weightsManifest;
  const decoded = tf.io.decodeWeights(
    new Uint8Array(Buffer.concat(paths.map((path) => files[path]))).buffer,
    weights,
  );
  await assertRoundTrip(
    files,
    'tfjs',
    Object.entries(decoded).map(([name, tensor]) => [
      name,
      tensor.dtype,
      tensor.shape,
      digest(tensor.dataSync()),
    ]),
  );
});

test('an object array is listed, never unpickled', async () => {
  const model = await openModel(load(written('objects.npz')));
  await assert.rejects(model.get('b'), failure('UNSUPPORTED', /object/));
});

test('external data is understood through the model beside it', (t) => {
  const { tensors } = JSON.parse(
    cli([
      'compress',
      written('external/model.onnx_data'),
      '-o',
      scratchFolder(t)('data.tpz'),
      '--json',
    ]).out,
  );
  assert.ok(tensors.some(({ name }) => name === 'embeddings.word_embeddings.weight'));
});

test('a PyTorch file costs within 2% of its weights as safetensors', async () => {
  const [pickled, plain] = await Promise.all(
    ['pytorch_model.bin', 'model.safetensors'].map(async (name) =>
      readFileSync(await hubFile('timm/resnet18.a1_in1k', name)),
    ),
  );
  const packed = await compress(pickled);
  assertBytes(await decompress(packed), pickled);
  assert.ok(packed.length < 1.02 * (await compress(plain)).length);
});

test('--calibrate and --max-error tune an ONNX model through onnxruntime', async (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('m.onnx'), SMALL.onnx);
  writeFileSync(path('x.npy'), npy(normal(200 * 64, 1, 3), '200, 64'));
  const { err } = cli(
    ['compress', path('m.onnx'), '--calibrate', path('x.npy'), '--max-error', '0.02'],
    { cwd: here },
  );
  assert.equal(err, '');
  // Through one matrix, the outputs' relative error is about the weights': 34 dB. Allowing for
  // outputs that vary half as much adds up to 3 dB.
  const [{ snrDb }] = (await inspect(readFileSync(path('m.onnx.tpz')))).tensors;
  assert.ok(snrDb > 34 && snrDb < 37.5, `${snrDb} dB`);
});

test("a .task's stored model shrinks as it does alone, and Python's zipfile reads the result", async (t) => {
  const path = scratchFolder(t);
  const bundle = (...args) => python(new URL('python/task_bundle.py', import.meta.url), ...args);
  bundle('write', path('hands.task'), HANDS);
  const packed = await compress(readFileSync(path('hands.task')), { bits: 6 });
  const alone = await compress(readFileSync(HANDS), { bits: 6 });
  assert.ok(Math.abs(packed.length / alone.length - 1) < 0.02);
  writeFileSync(path('restored.task'), await decompress(packed));
  assert.deepEqual(bundle('read', path('restored.task'), path('hands.tflite')), [
    'hands.tflite',
    'labels.txt',
  ]);
  const changed = (await compare(readFileSync(HANDS), readFileSync(path('hands.tflite')))).filter(
    ({ snrDb }) => Number.isFinite(snrDb),
  );
  assert.ok(changed.length > 10 && changed.every(({ snrDb }) => snrDb > 15));
});
