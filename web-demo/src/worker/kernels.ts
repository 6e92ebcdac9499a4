import {
  CompressedMatrix,
  Conv2d,
  huffmanEncode,
  openModel,
  Tensor,
  topk,
  winogradMatrices,
} from 'tensorpress';
import sampleUrl from '../../../sample/fashion.safetensors?url';
import { fetchAsset } from './download';

const randomTensor = (...shape: number[]) =>
  new Tensor(
    'float32',
    (Tensor.zeros('float32', shape).data as Float32Array).map(() => Math.random() - 0.5),
    shape,
  );

function fastestMs(run: () => unknown): number {
  return Math.min(
    ...Array.from({ length: 8 }, () => {
      const start = performance.now();
      run();
      return performance.now() - start;
    }),
  );
}

export function winograd({ unit, kernel }: { unit: number; kernel: number }) {
  const [input, weights] = [randomTensor(1, 64, 48, 48), randomTensor(64, 64, kernel, kernel)];
  const [direct, fast] = (['direct', 'winograd'] as const).map((algorithm) => {
    const layer = new Conv2d(weights, { algorithm, unit, padding: 'same' });
    const ms = fastestMs(() => layer.run(input));
    layer.dispose();
    return ms;
  });
  return {
    direct,
    fast,
    matrices: Object.entries(winogradMatrices(unit, kernel)).map(([name, matrix]) => ({
      name,
      rows: matrix.toArray() as number[][],
    })),
  };
}

export async function huffman() {
  const weights = (await (await openModel(await fetchAsset(sampleUrl))).get('conv2.weight'))
    .data as Float32Array;
  const step = weights.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0) / 8;
  const levels = Int8Array.from(weights, (value) => Math.round(value / step));
  const [keys, codes] = new TextDecoder('latin1')
    .decode(huffmanEncode(levels, { format: 'mindspore' }))
    .split('#')
    .map((part) => part.trim().split(' '));
  return {
    bits: (8 * huffmanEncode(levels).length) / levels.length,
    codes: keys.slice(0, -1).map((key, i) => [key, codes[i]]),
  };
}

/** The log spectrum of two gliding tones, as [frames, bands]. */
function spectrogram(frames: number, bands: number): Float32Array {
  const sound = (t: number) =>
    Math.sin(0.3 * t + 5e-5 * t * t) +
    0.3 * Math.sin(2 * t + 150 * Math.sin(t / 500)) +
    0.02 * (Math.random() - 0.5);
  return Float32Array.from({ length: frames * bands }, (_, i) => {
    let [real, imaginary] = [0, 0];
    for (let t = 0; t < 2 * bands; t++) {
      const sample =
        sound(Math.floor(i / bands) * bands + t) * Math.sin((Math.PI * t) / (2 * bands)) ** 2;
      real += sample * Math.cos((Math.PI * t * (i % bands)) / bands);
      imaginary += sample * Math.sin((Math.PI * t * (i % bands)) / bands);
    }
    return Math.log(Math.hypot(real, imaginary));
  });
}

export function kaldi() {
  const [frames, bands] = [160, 64];
  const original = spectrogram(frames, bands);
  const upright = (values: Float32Array) => ({
    width: frames,
    values: values.map((_, i) => values[(i % frames) * bands + bands - 1 - Math.floor(i / frames)]),
  });
  const formats = (['speech-feature', 'two-byte', 'one-byte'] as const).map((method) => {
    const matrix = CompressedMatrix.from(new Tensor('float32', original, [frames, bands]), {
      method,
    });
    const values = matrix.toTensor().data as Float32Array;
    return {
      name: matrix.format,
      bytes: matrix.toBytes().length,
      error: Math.max(...values.map((value, i) => Math.abs(value - original[i]))),
      picture: upright(values),
    };
  });
  return [
    { name: 'float32', bytes: original.byteLength, error: 0, picture: upright(original) },
    ...formats,
  ];
}

export function best(k: number) {
  const logits = randomTensor(152000);
  const ms = fastestMs(() => Array.from({ length: 50 }, () => topk(logits, k))) / 50;
  return { ms, indices: topk(logits, k).indices.toArray() as number[] };
}
