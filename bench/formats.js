import { readFileSync } from 'node:fs';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { compress, decompress } from 'tensorpress';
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
import { normal, safetensors } from '../tests/js/support.js';
import { copyThroughWasm } from './copy-limit.js';
import { PEERS } from './lossless.js';
import { megabytesPerSecond, race, verdict } from './measure.js';

const ONE_THREAD = { threads: 1 };
const brotli = (bytes) =>
  brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } });

async function sizeRow([file, path]) {
  const model = load(path);
  const packed = await compress(model, ONE_THREAD);
  const originalSizes = filesOf(model).map(sizeOf);
  const rows = Math.round(sizeOf(model) / 4000);
  const plain = safetensors({ w: ['F32', [rows, 1000], normal(1000 * rows)] });
  const time = await race(
    {
      compress: () => compress(model, ONE_THREAD),
      plain: () => compress(plain, ONE_THREAD),
      copyOut: () => filesOf(packed).map((bytes, i) => copyThroughWasm(bytes, originalSizes[i])),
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
    'time over safetensors': verdict(
      `${(time.compress / time.plain).toFixed(2)}×`,
      time.compress <= 1.5 * time.plain,
    ),
    'decompress, MB/s': megabytesPerSecond(sizeOf(model), time.decompress),
    'copy out': megabytesPerSecond(sizeOf(model), time.copyOut),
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
    {
      title:
        'Size over the original (targets: below every peer; .660 for int8 ONNX; within 1.5× the time of safetensors)',
      rows: sizes,
    },
    { title: 'What the container costs', rows: overheads },
  ];
}
