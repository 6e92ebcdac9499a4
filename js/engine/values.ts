// Casts, equality and hashes of flat arrays.

import { bytesOf } from '../base/bytes.js';
import { allocateArray, codeOf, type DType, itemSizeOf, type TypedArray } from '../base/dtype.js';
import { BATCH_BYTES, inRuns } from './batches.js';
import { currentWasm, withWasm } from './wasm.js';

export function castArray(data: TypedArray, from: DType, to: DType): TypedArray {
  const result = allocateArray(to, data.length);
  const out = bytesOf(result);
  if (from === to) {
    out.set(bytesOf(data));
    return result;
  }
  return withWasm((wasm) => {
    const most = Math.min(data.length, BATCH_BYTES / 8);
    const size = itemSizeOf(to);
    const [input, output] = [wasm.allocate(most * itemSizeOf(from)), wasm.allocate(most * size)];
    inRuns(data.length, most, (start, count) => {
      wasm.heap.set(bytesOf(data.subarray(start, start + count)), input);
      wasm.kernels.cast(codeOf(from), input, codeOf(to), output, count);
      out.set(wasm.view(output, count * size), start * size);
    });
    return result;
  });
}

/** `b` is undefined for zeros that were never allocated. */
export function valuesEqual(dtype: DType, a: TypedArray, b: TypedArray | undefined): boolean {
  const zeros = new Uint8Array(b ? 0 : Math.min(a.byteLength, BATCH_BYTES));
  let equal = true;
  inRuns(a.byteLength, BATCH_BYTES, (start, size) => {
    const batch = (data?: TypedArray) =>
      data ? bytesOf(data).subarray(start, start + size) : zeros;
    equal &&= withWasm((wasm) =>
      wasm.kernels.valuesEqual(codeOf(dtype), wasm.put(batch(a)), wasm.put(batch(b)), size),
    );
  });
  return equal;
}

/** 0 for zeros, however many. */
export function hashValues(dtype: DType, data: TypedArray): bigint {
  let hash = 0n;
  inRuns(data.byteLength, BATCH_BYTES, (start, size) => {
    const batch = bytesOf(data).subarray(start, start + size);
    hash ^= withWasm((wasm) =>
      wasm.kernels.hashValues(codeOf(dtype), wasm.put(batch), size, BigInt(start)),
    );
  });
  return hash;
}

export interface Difference {
  /** Sums of squares. */
  signal: number;
  noise: number;
  largest: number;
}

/** For arrays of one length, each with its type. */
export function differenceOf(...pair: { data: TypedArray; dtype: DType }[]): Difference {
  return withWasm((wasm) => {
    const total = wasm.put(new Float64Array(3));
    inRuns(pair[0].data.length, BATCH_BYTES / 8, (start, count) =>
      wasm.scope(() => {
        const [a, b] = pair.map(({ data, dtype }) => {
          const wide = wasm.allocate(8 * count);
          wasm.kernels.cast(
            codeOf(dtype),
            wasm.put(data.subarray(start, start + count)),
            codeOf('float64'),
            wide,
            count,
          );
          return wide;
        });
        wasm.kernels.addDifference(a, b, count, total);
      }),
    );
    const [signal, noise, largest] = new Float64Array(wasm.heap.buffer, total, 3);
    return { signal, noise, largest };
  });
}

/** The largest size, or Infinity if one is NaN. */
export const peakOf = (values: Float32Array) =>
  withWasm((wasm) => wasm.kernels.peakOf(wasm.put(values), values.length));

/** The signal-to-noise ratio of two sums of squares, held within ±300. */
export const decibels = (signal: number, noise: number) =>
  currentWasm().kernels.decibels(signal, noise);
