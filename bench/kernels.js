import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import {
  argmax,
  CompressedMatrix,
  huffmanDecode,
  huffmanEncode,
  init,
  Tensor,
  topk,
} from 'tensorpress';
import { importPeer, python } from '../tests/interop/resources.js';
import { initializer, node, onnxModel } from '../tests/js/onnx-builder.js';
import { bytesOf, normal, product } from '../tests/js/support.js';
import { copyThroughWasm } from './copy-limit.js';
import { against, race } from './measure.js';
import { loadRuntimes } from './runtimes.js';

/** A row against the fastest of `peers`. */
function row(job, time, peers, target) {
  const [peer] = peers.toSorted((a, b) => time[a] - time[b]);
  return {
    job,
    'ours, µs': 1e6 * time.ours,
    'copy alone': time.copy && 1e6 * time.copy,
    'fastest peer': peer,
    'its µs': 1e6 * time[peer],
    ratio: against(time[peer] / time.ours, target),
    target: `${target}×`,
  };
}

function loopArgmax(data, length, inner) {
  const found = new Int32Array(inner);
  for (let slice = 0; slice < inner; slice++) {
    let [best, index] = [data[slice], 0];
    for (let i = 1; i < length; i++) {
      if (data[i * inner + slice] <= best) continue;
      best = data[i * inner + slice];
      index = i;
    }
    found[slice] = index;
  }
  return found;
}

async function selectionRows() {
  const { ort, tf } = await loadRuntimes();
  const RUNTIMES = ['onnxruntime-web', 'tfjs-wasm'];
  const contenders = async (shape, graph, ours, inTfjs) => {
    const data = normal(product(shape), 1);
    const session = await ort.InferenceSession.create(onnxModel({ shape, ...graph }));
    return {
      ours: () => ours(new Tensor('float32', data, shape)),
      'onnxruntime-web': () => session.run({ x: new ort.Tensor('float32', data, shape) }),
      'tfjs-wasm': () => tf.tidy(() => void inTfjs(tf.tensor(data, shape)).dataSync()),
      'plain loop': () => loopArgmax(data, shape[1], data.length / shape[1]),
    };
  };
  const rows = [];
  for (const [job, shape] of [
    ['argmax of 152,000', [1, 152000]],
    ['argmax of [1, 21, 512, 512]', [1, 21, 512, 512]],
  ]) {
    const graph = { nodes: [node('ArgMax', ['x'], ['y'], { axis: 1 })], outputs: { y: 7 } };
    const time = await race(
      await contenders(
        shape,
        graph,
        (x) => argmax(x, { axis: 1 }),
        (x) => tf.argMax(x, 1),
      ),
    );
    rows.push(row(job, time, ['plain loop'], 3), row(job, time, RUNTIMES, 2));
  }
  const graph = {
    nodes: [node('TopK', ['x', 'k'], ['v', 'y'])],
    initializers: [initializer('k', [1], BigInt64Array.of(50n))],
    outputs: { v: 1, y: 7 },
  };
  const time = await race(
    await contenders(
      [1, 152000],
      graph,
      (x) => topk(x, 50),
      (x) => tf.topk(x, 50).indices,
    ),
  );
  return [...rows, row('top 50 of 152,000', time, RUNTIMES, 3)];
}

async function castRows() {
  const { Float16Array, getFloat16, setFloat16 } = await importPeer('@petamoriken/float16');
  const floats = Tensor.from(normal(1e6));
  const { data } = floats;
  const halves = { float16: floats.cast('float16'), bfloat16: floats.cast('bfloat16') };
  const bits = new DataView(halves.float16.data.buffer);
  const theirs = new Float16Array(data);
  const narrow = () => {
    const view = new DataView(new ArrayBuffer(2 * data.length));
    for (let i = 0; i < data.length; i++) setFloat16(view, 2 * i, data[i], true);
  };
  const widen = () => {
    const out = new Float32Array(data.length);
    for (let i = 0; i < out.length; i++) out[i] = getFloat16(bits, 2 * i, true);
  };
  const ways = [
    [
      'float32 to',
      (dtype) => floats.cast(dtype),
      { Float16Array: () => new Float16Array(data), setFloat16: narrow },
    ],
    [
      'float32 from',
      (dtype) => halves[dtype].cast('float32'),
      { Float16Array: () => new Float32Array(theirs), getFloat16: widen },
    ],
  ];
  const rows = [];
  // The peer stores no bfloat16, so its float16 stands for both.
  for (const [way, cast, peers] of ways) {
    const time = await race({
      float16: () => cast('float16'),
      bfloat16: () => cast('bfloat16'),
      ...peers,
    });
    for (const dtype of Object.keys(halves))
      rows.push(row(`1M ${way} ${dtype}`, { ...time, ours: time[dtype] }, Object.keys(peers), 5));
  }
  return rows;
}

async function codingRows() {
  const native = python(new URL('python/kaldi_times.py', import.meta.url));
  const features = new Tensor('float32', normal(3000 * 80, 1), [3000, 80]);
  const bytes = CompressedMatrix.from(features).toBytes();
  const kaldi = await race({
    encode: () => CompressedMatrix.from(features).toBytes(),
    decode: () => CompressedMatrix.fromBytes(bytes).toTensor(),
    'copy to encode': () => copyThroughWasm(bytesOf(features.data), bytes.length),
    'copy to decode': () => copyThroughWasm(bytes, features.byteLength),
  });
  const weights = Int8Array.from(normal(4e6, 20), Math.round);
  const [coded, deflated] = [
    huffmanEncode(weights),
    deflateRawSync(weights, { strategy: constants.Z_HUFFMAN_ONLY }),
  ];
  const huffman = await race({
    ours: () => huffmanDecode(coded),
    copy: () => copyThroughWasm(coded, weights.length),
    inflate: () => inflateRawSync(deflated, { chunkSize: weights.length + 1 }),
  });
  return [
    ...['encode', 'decode'].map((way) =>
      row(
        `Kaldi CM ${way}, 3,000 × 80`,
        { ours: kaldi[way], copy: kaldi[`copy to ${way}`], 'native Kaldi': native[way] },
        ['native Kaldi'],
        2,
      ),
    ),
    row('Huffman decode, 4M int8', huffman, ['inflate'], 3.5),
  ];
}

export default async function () {
  await init();
  return [
    {
      title: 'Kernels',
      rows: [...(await selectionRows()), ...(await castRows()), ...(await codingRows())],
    },
  ];
}
