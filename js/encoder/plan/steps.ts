import { octavesOf } from '../../engine/lines.js';
import type { Weight } from '../analyse/analysis.js';
import { FINEST_STEP } from '../analyse/weights.js';

/** Each weight's step, relative to its spread. The others stay exact. */
export type Steps = ReadonlyMap<Weight, number>;

// About 0.7 bit a weight.
export const COARSEST_STEP = 3;

/** No step leaves the range of its weight, whatever `scale` is. */
export const scaled = (proportions: Steps, scale: number): Steps =>
  new Map(
    [...proportions].map(([weight, proportion]) => [
      weight,
      Math.fround(Math.min(COARSEST_STEP, Math.max(weight.finestStep, proportion * scale))),
    ]),
  );

/** The scales, in octaves, past which no step changes any more. */
export function rangeOf(proportions: Steps): [finest: number, coarsest: number] {
  const sorted = [...proportions.values()].sort((a, b) => a - b);
  return [octavesOf(FINEST_STEP / sorted[sorted.length - 1]), octavesOf(COARSEST_STEP / sorted[0])];
}

export const withoutKept = (steps: Steps): Steps =>
  new Map([...steps].filter(([{ isKept }]) => !isKept));
