import type { Weight } from '../analyse/analysis.js';
import { octavesOf } from '../octaves.js';

/** Each weight's step, relative to its spread. The others stay exact. */
export type Steps = ReadonlyMap<Weight, number>;

// About 16 bits a weight, and about 0.7.
export const FINEST_STEP = 1 / 16384;
export const COARSEST_STEP = 3;

/** No step leaves that range, whatever `scale` is. */
export const scaled = (shares: Steps, scale: number): Steps =>
  new Map(
    [...shares].map(([weight, share]) => [
      weight,
      Math.fround(Math.min(COARSEST_STEP, Math.max(FINEST_STEP, share * scale))),
    ]),
  );

/** The scales, in octaves, past which no step changes any more. */
export function rangeOf(shares: Steps): [finest: number, coarsest: number] {
  const sorted = [...shares.values()].sort((a, b) => a - b);
  return [octavesOf(FINEST_STEP / sorted[sorted.length - 1]), octavesOf(COARSEST_STEP / sorted[0])];
}
