import type { Weight } from '../analyse/analyse.js';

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

// A float32's bits are its logarithm, near enough. Math.log2 and Math.pow may differ between
// engines, and the output must not.
const float = new Float32Array(1);
const bitsOfFloat = new Int32Array(float.buffer);

export function octavesOf(value: number): number {
  float[0] = value;
  return bitsOfFloat[0] / 0x800000 - 127;
}

export function fromOctaves(octaves: number): number {
  bitsOfFloat[0] = (octaves + 127) * 0x800000;
  return float[0];
}

/** The scales, in octaves, past which no step changes any more. */
export function rangeOf(shares: Steps): [finest: number, coarsest: number] {
  const sorted = [...shares.values()].sort((a, b) => a - b);
  return [octavesOf(FINEST_STEP / sorted[sorted.length - 1]), octavesOf(COARSEST_STEP / sorted[0])];
}
