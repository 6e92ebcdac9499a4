// The kernels of src/analyse/outputs.h.

import type { OutputLayout } from '#kernels';
import { bytesOf, sum } from '../base/bytes.js';
import { arrayAt } from './encoder.js';
import { kernel } from './lines.js';
import { withWasm } from './wasm.js';

export type { OutputLayout };

// In the order of OutputName in src/analyse/scores.h.
const NAME_KINDS = ['other', 'features', 'scores', 'logits'] as const;

export type NameKind = (typeof NAME_KINDS)[number];

/** The runs have one rank. */
export const learnLayout = (
  runs: { values: Float32Array; shape: readonly number[] }[],
  name: NameKind,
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
    return wasm.kernels.learnLayout({ data, count }, shapes, runs.length, NAME_KINDS.indexOf(name));
  });

export const tallyRun = (
  expected: Float32Array,
  actual: Float32Array,
  shape: readonly number[],
  layout: OutputLayout,
): Float64Array =>
  withWasm((wasm) =>
    wasm.kernels.tallyRun(
      arrayAt(wasm, expected),
      arrayAt(wasm, actual),
      Float64Array.from(shape),
      layout,
    ),
  );

export const summarize = kernel('summarize');
export const marginOfMean = kernel('marginOfMean');
export const uncertaintyOfRatio = kernel('uncertaintyOfRatio');
export const samplesForRatio = kernel('samplesForRatio');
