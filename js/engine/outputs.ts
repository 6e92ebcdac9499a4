// The kernels of src/analyse/outputs.h.

import type { OutputLayout, OutputSums } from '#kernels';
import { bytesOf, sum } from '../base/bytes.js';
import { arrayAt } from './encoder.js';
import { currentWasm, withWasm } from './wasm.js';

export type { OutputLayout, OutputSums };

/** The runs have one rank. */
export const learnLayout = (
  runs: { values: Float32Array; shape: readonly number[] }[],
  areScores: boolean,
): OutputLayout =>
  withWasm((wasm) => {
    const count = sum(runs, ({ values }) => values.length);
    const data = wasm.allocate(4 * count);
    let at = data;
    for (const { values } of runs) {
      wasm.heap.set(bytesOf(values), at);
      at += values.byteLength;
    }
    const shapes = Float64Array.from(runs.flatMap(({ shape }) => shape));
    return wasm.kernels.learnLayout({ data, count }, shapes, runs.length, areScores);
  });

export const measureOutput = (
  expected: Float32Array,
  actual: Float32Array,
  shape: readonly number[],
  layout: OutputLayout,
): OutputSums =>
  withWasm((wasm) =>
    wasm.kernels.measureOutput(
      arrayAt(wasm, expected),
      arrayAt(wasm, actual),
      Float64Array.from(shape),
      layout,
    ),
  );

export const signalOf = (energy: number, variation: number) =>
  currentWasm().kernels.signalOf(energy, variation);

export const divergenceOf = (expected: Float32Array, actual: Float32Array, areSeparate: boolean) =>
  withWasm((wasm) =>
    wasm.kernels.divergenceOf(arrayAt(wasm, expected), arrayAt(wasm, actual), areSeparate),
  );
