// The kernels that gather a layer's statistics, and that draw conclusions from them.
import { bytesOf } from '../base/bytes.js';
import { arrayAt, pieceAt } from './encoder.js';
import { type Wasm, withWasm } from './wasm.js';

type ArrayAt = ReturnType<typeof arrayAt>;

/** Lets `kernel` change `arrays`. */
function changing(
  arrays: Float32Array[],
  kernel: (wasm: Wasm, ...copies: ArrayAt[]) => void,
): void {
  withWasm((wasm) => {
    const copies = arrays.map((array) => arrayAt(wasm, array));
    kernel(wasm, ...copies);
    for (const [i, array] of arrays.entries())
      bytesOf(array).set(wasm.view(copies[i].data, array.byteLength));
  });
}

/** Adds to the lower half of `sums`. */
export const addCovariance = (rows: Float32Array, inputs: number, sums: Float32Array) =>
  changing([sums], (wasm, copy) => wasm.kernels.addCovariance(arrayAt(wasm, rows), inputs, copy));

export const finiteRows = (rows: Float32Array, inputs: number) =>
  withWasm((wasm) => wasm.kernels.finiteRows(rows, inputs));

export const lowerHalfOf = (matrix: Float32Array, inputs: number, scale: number) =>
  withWasm((wasm) => wasm.kernels.lowerHalfOf(matrix, inputs, scale));

export const fromLowerHalf = (half: Float32Array, inputs: number) =>
  withWasm((wasm) => wasm.kernels.fromLowerHalf(half, inputs));

/** Of each input, over the rows. */
export function meanSquares(rows: Float32Array, inputs: number): Float32Array {
  const means = new Float32Array(inputs);
  changing([means], (wasm, meansAt) => wasm.kernels.meanSquares(arrayAt(wasm, rows), meansAt));
  return means;
}

/** One axis of a convolution. */
export interface Window {
  size: number;
  taps: number;
  stride: number;
  dilation: number;
  padBefore: number;
  padAfter: number;
}

/** `count` rows of what a kernel of `channels` channels sees. */
export function gatherPatches(
  images: Float32Array,
  channels: number,
  [down, across]: Window[],
  count: number,
  seed: number,
): Float32Array {
  const rows = new Float32Array(count * channels * down.taps * across.taps);
  changing([rows], (wasm, rowsAt) =>
    wasm.kernels.gatherPatches(arrayAt(wasm, images), channels, down, across, seed, rowsAt),
  );
  return rows;
}

export interface WeightMatrix {
  values: Float32Array;
  columns: number;
  outputsAreColumns: boolean;
}

/** The sum of the squares of a layer's outputs, or of their change if the weights become `others`. */
export const energyOfOutputs = (
  rows: Float32Array,
  { values, columns, outputsAreColumns }: WeightMatrix,
  others?: Float32Array,
) =>
  withWasm((wasm) =>
    wasm.kernels.energyOfOutputs(
      arrayAt(wasm, rows),
      pieceAt(wasm.put(values), { size: values.byteLength, element: 'float32', columns }),
      arrayAt(wasm, others),
      outputsAreColumns,
    ),
  );

/** As in src/analyse/inputs.h. */
export const errorInBytes = (rows: Float32Array, factors: Float32Array, sizes: Float32Array) =>
  withWasm((wasm) =>
    wasm.kernels.errorInBytes(arrayAt(wasm, rows), arrayAt(wasm, factors), arrayAt(wasm, sizes)),
  );
