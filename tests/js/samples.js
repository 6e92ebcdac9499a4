// A small model in each format, built by hand.
import { Tensor, writeArk } from 'tensorpress';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { bytesOf, joinBytes, normal, readAll, safetensors } from './support.js';
import { tfliteModel } from './tflite-builder.js';

export const WEIGHTS = normal(64 * 64);
const u32 = (...values) => Uint32Array.from(values);
const u64 = (...values) => BigUint64Array.from(values, BigInt);

export function npy(data = WEIGHTS, shape = '64, 64') {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape}), }\n`;
  return joinBytes(Uint8Array.of(0x93), 'NUMPY\x01\0', Uint16Array.of(header.length), header, data);
}

function npz() {
  const member = npy();
  const common = [
    Uint16Array.of(20, 0, 0, 0, 0),
    u32(0, member.length, member.length),
    Uint16Array.of(5, 0),
  ];
  const local = joinBytes('PK\x03\x04', ...common, 'w.npy', member);
  const central = joinBytes('PK\x01\x02\x14\0', ...common, new Uint8Array(14), 'w.npy');
  return joinBytes(
    local,
    central,
    'PK\x05\x06',
    Uint16Array.of(0, 0, 1, 1),
    u32(central.length, local.length),
    '\0\0',
  );
}

/** From `[name, GGML's type, shape, data]`. Each tensor's size must be a multiple of 32. */
export function gguf(tensors = [['w', 0, [64, 64], WEIGHTS]]) {
  let end = 0;
  const infos = tensors.flatMap(([name, type, shape, data]) => {
    end += data.byteLength;
    return [
      u64(name.length),
      name,
      u32(shape.length),
      u64(...shape.toReversed()),
      u32(type),
      u64(end - data.byteLength),
    ];
  });
  const header = joinBytes(
    'GGUF',
    u32(3),
    u64(tensors.length, 1, 1),
    'k',
    u32(9, 8),
    u64(1, 2),
    'ab',
    ...infos,
  );
  return joinBytes(
    header,
    new Uint8Array(-header.length & 31),
    ...tensors.map(([, , , data]) => data),
  );
}

/** `Files` of a TF.js model, cut into shards at these offsets. */
export function tfjs(weights, data, cuts, modelTopology = {}) {
  const shards = [0, ...cuts].map((start, i) => [
    `shard ${i}.bin`,
    bytesOf(data).slice(start, cuts[i]),
  ]);
  const json = {
    format: 'layers-model',
    modelTopology,
    weightsManifest: [{ paths: shards.map(([path]) => path), weights }],
  };
  return { 'model.json': joinBytes(JSON.stringify(json, null, 1)), ...Object.fromEntries(shards) };
}

/** Each holds WEIGHTS, as [64, 64]. */
export const SAMPLES = {
  safetensors: safetensors({ w: ['F32', [64, 64], WEIGHTS] }),
  onnx: onnxModel({
    shape: [1, 64],
    nodes: [node('MatMul', ['x', 'w'], ['y'])],
    initializers: [initializer('w', [64, 64], WEIGHTS)],
  }),
  gguf: gguf(),
  tflite: tfliteModel(WEIGHTS),
  npy: npy(),
  npz: npz(),
  kaldi: await readAll(writeArk([['w', new Tensor('float32', WEIGHTS, [64, 64])]])),
  tfjs: tfjs([{ name: 'dense/kernel', dtype: 'float32', shape: [64, 64] }], WEIGHTS, [5001]),
};
