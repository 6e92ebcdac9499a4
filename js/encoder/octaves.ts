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

/** `octavesOf` is straight between powers of two. This adds the logarithm's bow. */
export function log2(value: number): number {
  const octaves = octavesOf(value);
  const fraction = octaves - Math.floor(octaves);
  return octaves + 0.344 * fraction * (1 - fraction);
}

/** What a shift multiplies a step by, as `factorOf` in src/code/grid.h. */
export const factorOf = (shift: number) => fromOctaves(shift / 4);

export const meanOf = (values: Float32Array) =>
  values.reduce((total, value) => total + value, 0) / values.length;

export const medianOf = (values: Float32Array) => values.toSorted()[values.length >> 1];

export const factorsOf = (shifts: Int8Array) => Float32Array.from(shifts, factorOf);

// Six octaves. A measurement that asks for more is not believed.
const LARGEST_SHIFT = 24;

/** Steps at which lines with these costs for a squared error all do the same harm. */
export function shiftsForCosts(costs: Float32Array): Int8Array {
  const usual = medianOf(costs);
  return Int8Array.from(costs, (cost) =>
    Math.max(
      -LARGEST_SHIFT,
      Math.min(LARGEST_SHIFT, Math.round(4 * octavesOf(Math.sqrt(usual / cost)))),
    ),
  );
}

/** The mean harm of lines with these costs and steps. */
export const harmOf = (costs: Float32Array, shifts: Int8Array) =>
  costs.reduce((total, cost, i) => total + cost * factorOf(shifts[i]) * factorOf(shifts[i]), 0) /
  costs.length;
