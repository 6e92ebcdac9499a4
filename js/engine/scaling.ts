// The kernels of src/analyse/scaling.h and sensitivity.h.

import type { OutputStatistics, Scaling, WeightLayout } from '#kernels';
import type { Usage } from './elements.js';
import { arrayAt, usageAt } from './encoder.js';
import { kernel, type LineSizes } from './lines.js';
import { type Wasm, withWasm } from './wasm.js';

export type ComputedScaling = Scaling;

export interface InputStatistics {
  covariance?: Float32Array;
  heldOut?: Float32Array;
  count?: number;
}

function inputsAt(wasm: Wasm, { covariance, heldOut, count = Infinity }: InputStatistics) {
  const inputs = { covariance: arrayAt(wasm, covariance), heldOut: arrayAt(wasm, heldOut), count };
  // The couplings take as much again.
  wasm.ensureFree(covariance?.byteLength ?? 0);
  return inputs;
}

export const scaleWeight = (
  sizes: LineSizes,
  usage: Usage,
  layout: WeightLayout,
  ofInputs: InputStatistics,
  ofOutputs: OutputStatistics,
): Scaling =>
  withWasm((wasm) =>
    wasm.kernels.scaleWeight(
      sizes,
      usageAt(wasm, { size: 0, element: 'plain' }, usage),
      layout,
      inputsAt(wasm, ofInputs),
      ofOutputs,
    ),
  );

export const couplingsFor = (statistics: InputStatistics, inputs: number, order: Int32Array) =>
  withWasm((wasm) => wasm.kernels.couplingsFor(inputsAt(wasm, statistics), inputs, order));

export const alignedWithBase = kernel('alignedWithBase');
export const largerHalfOf = kernel('largerHalfOf');
export const sensitivitiesOf = kernel('sensitivitiesOf');
