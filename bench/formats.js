import { readFileSync } from 'node:fs';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { compress, decompress, inspect } from 'tensorpress';
import {
  ESRGAN,
  filesOf,
  load,
  MINILM_INT8,
  MINILM_ONNX,
  OCR,
  sizeOf,
  VAD,
  written,
} from '../tests/interop/models.js';
import { hubFile, python } from '../tests/interop/resources.js';
import { initializer, node, onnxModel } from '../tests/js/onnx-builder.js';
import { normal } from '../tests/js/support.js';
import { PEERS } from './lossless.js';
import { megabytesPerSecond, race, verdict } from './measure.js';

const ONE_THREAD = { threads: 1 };
const brotli = (bytes) =>
  brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } });

async function sizeRow([file, path]) {
  const model = load(path);
  const packed = await compress(model, ONE_THREAD);
  const time = await race(
    {
      compress: () => compress(model, ONE_THREAD),
      decompress: async () => {
        for (const bytes of filesOf(packed)) await decompress(bytes, ONE_THREAD);
      },
    },
    { rounds: 3 },
  );
  const peers = {
    'gzip -9': sizeOf(filesOf(model).map((bytes) => gzipSync(bytes, { level: 9 }))),
    'zstd -3': python(PEERS, path).zstd,
    'Brotli 9': sizeOf(filesOf(model).map(brotli)),
  };
  const share = (size) => (size / sizeOf(model)).toFixed(4);
  return {
    file,
    tensorpress: verdict(share(sizeOf(packed)), sizeOf(packed) < Math.min(...Object.values(peers))),
    ...Object.fromEntries(Object.entries(peers).map(([name, size]) => [name, share(size)])),
    'compress, MB/s': megabytesPerSecond(sizeOf(model), time.compress),
    'decompress, MB/s': megabytesPerSecond(sizeOf(model), time.decompress),
  };
}

async function overheadRow(file, path, weightsPath, target, graph = 0) {
  const [ours, weights] = await Promise.all(
    [path, weightsPath].map(async (one) => (await compress(readFileSync(one))).length),
  );
  const excess = (100 * ours) / (weights + graph) - 100;
  return {
    file,
    'over its weights as safetensors': verdict(`${excess.toFixed(2)}%`, excess <= target),
    target: `${target}%`,
  };
}

async function countRow(tensors) {
  const names = Array.from({ length: tensors }, (_, i) => `w${i}`);
  const model = onnxModel({
    shape: [8],
    nodes: names.map((name) => node('MatMul', ['x', name], [`${name}y`])),
    initializers: names.map((name, i) => initializer(name, [8, 8], normal(64, 0.02, i))),
  });
  const packed = await compress(model);
  const time = await race(
    { compress: () => compress(model, ONE_THREAD), inspect: () => inspect(packed) },
    { rounds: 2 },
  );
  return {
    'ONNX tensors': String(tensors),
    'compress, s': time.compress,
    'inspect the .tpz, s': time.inspect,
  };
}

export default async function () {
  const pytorch = await hubFile('timm/resnet18.a1_in1k', 'pytorch_model.bin');
  const files = {
    'MiniLM, ONNX': MINILM_ONNX,
    'MiniLM, int8 ONNX': MINILM_INT8,
    'OCR, ONNX': OCR,
    'Silero VAD, ONNX': VAD,
    'ESRGAN, TF.js': ESRGAN,
    'MiniLM, GGUF Q4_0': written('q4_0.gguf'),
    'MiniLM, mixed GGUF': written('mixed.gguf'),
    'Kaldi CM archive': written('coded.ark'),
    'ResNet-18, PyTorch': pytorch,
    'GPT-2, 8-bit TFLite': await hubFile('openai-community/gpt2', '64-8bits.tflite'),
  };
  const sizes = [];
  for (const entry of Object.entries(files)) sizes.push(await sizeRow(entry));
  const graph = gzipSync(readFileSync(written('external/model.onnx'))).length;
  const overheads = [
    await overheadRow(
      'MiniLM, ONNX (its gzipped graph counted)',
      MINILM_ONNX,
      written('onnx-weights.safetensors'),
      0.5,
      graph,
    ),
    await overheadRow('ResNet-18, PyTorch', pytorch, await hubFile('timm/resnet18.a1_in1k'), 2),
  ];
  return [
    { title: 'Size over the original (target: below every peer)', rows: sizes },
    { title: 'What the container costs', rows: overheads },
    {
      title: 'Time by the number of tensors (target: linear)',
      rows: [await countRow(1e4), await countRow(1e5)],
    },
  ];
}
