// The arithmetic on vectors with a figure for each row or column of a weight. It is in wasm, as
// Math.log2 and Math.pow may differ between engines, and a .tpz must not. Each function is
// described in its C++ header.
import type { MainModule } from '#kernels';
import type { Piece, Usage } from './elements.js';
import { pieceAt, usageAt } from './encoder.js';
import { currentWasm, withWasm } from './wasm.js';

export const kernel = <Name extends Exclude<keyof MainModule, 'wasmMemory'>>(name: Name) =>
  ((...args: unknown[]) =>
    Reflect.apply(currentWasm().kernels[name], undefined, args)) as MainModule[Name];

// src/tensor/vectors.h
export const meanOf = kernel('meanOf');
export const scaledBy = kernel('scaledBy');
export const sumsOf = kernel('sumsOf');
export const meanSquareOf = kernel('meanSquareOf');
export const scaledByRow = kernel('scaledByRow');
export const largerOf = kernel('largerOf');

// src/quantize/shifts.h
export const octavesOf = kernel('octavesOf');
export const fromOctaves = kernel('fromOctaves');
export const log2 = kernel('log2');
export const factorsOf = kernel('factorsOf');

// src/quantize/range.h
export const fitRange = kernel('fitRange');
export const stepsWithinRange = kernel('stepsWithinRange');
export const finestWithinRange = kernel('finestWithinRange');

// src/quantize/viterbi.h and blocks.h
export const trellisUnit = kernel('trellisUnit');

export const blockFactorsOf = (bytes: Uint8Array, piece: Piece, usage: Usage) =>
  withWasm((wasm) =>
    wasm.kernels.blockFactorsOf(pieceAt(wasm.put(bytes), piece), usageAt(wasm, piece, usage)),
  );

// src/analyse/earlier.h
export const weightsOfCodes = kernel('weightsOfCodes');
export const errorsOfLines = kernel('errorsOfLines');
export const hasOutlier = kernel('hasOutlier');

// src/quantize/fit.h
export type LineSizes = Record<
  'rowSizes' | 'columnSizes' | 'columnSums' | 'rowPeaks' | 'columnPeaks',
  Float32Array
>;

export const measureLines = (bytes: Uint8Array, piece: Piece, clipsOutliers: boolean): LineSizes =>
  withWasm((wasm) => wasm.kernels.measureLines(pieceAt(wasm.put(bytes), piece), clipsOutliers));
