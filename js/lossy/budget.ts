// Finds the one scale for all steps that meets a budget.
import { invalid } from '../errors.js';
import { sum } from '../io/bytes.js';
import { bitsPerWeight, describeModel } from '../model/describe.js';
import type { Passes, Trial } from './passes.js';
import { COARSEST_STEP, FINEST_STEP, type Steps, scaled } from './steps.js';

export interface Budget {
  bits?: number;
  targetBytes?: number;
}

const TOLERANCE = 0.01;
const MOST_TRIALS = 20;
// No float type is stored exactly in fewer bits, unless its tensors are smaller exact one by one.
const FEWEST_EXACT_BITS = 9;

// A float32's bits are its logarithm, near enough. Math.log2 and Math.pow may differ between
// engines, and the output must not.
const float = new Float32Array(1);
const bitsOfFloat = new Int32Array(float.buffer);

function octavesOf(value: number): number {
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

/** Bell-shaped weights take about 2 bits at a step of one spread, and one more for each halving. */
export function guessOctaves(shares: Steps, bits: number): number {
  return (
    2 -
    bits -
    sum(shares, ([{ count }, share]) => count * octavesOf(share)) /
      sum(shares, ([{ count }]) => count)
  );
}

function bitsOf({ files }: Trial, shares: Steps, onlyQuantized: boolean): number {
  const names = new Set([...shares.keys()].map(({ name }) => name));
  return (
    bitsPerWeight(
      describeModel(files).tensors.filter(({ name, step }) =>
        onlyQuantized ? step : names.has(name),
      ),
    ) || 0
  );
}

/** `shares` give the steps in proportion to each other. */
export async function meetBudget(
  passes: Passes,
  shares: Steps,
  { bits, targetBytes }: Budget,
): Promise<Steps> {
  const goal = bits ?? targetBytes ?? 0;
  const weights = sum(shares, ([{ count }]) => count);
  const impossible = (least: number) =>
    invalid(
      bits
        ? `bits is ${bits}, but the fewest possible are ${Math.ceil(100 * least) / 100}`
        : `the budget is ${goal} bytes, but the smallest possible is ${least} bytes`,
    );
  let wanted = bits ?? 0;
  if (!bits || bits >= FEWEST_EXACT_BITS || weights === 0) {
    const exact = await passes.trial(new Map());
    const exactBits = bitsOf(exact, shares, false);
    if ((bits ? exactBits : exact.bytes) <= goal) return exact.steps;
    if (weights === 0) throw impossible(exact.bytes);
    wanted = bits ?? exactBits - (8 * (exact.bytes - goal)) / weights;
  }

  const [finest, coarsest] = rangeOf(shares);
  const aim = goal * (1 - TOLERANCE / 2);
  let over: number | undefined;
  let under: { at: number; trial: Trial } | undefined;
  let last: { at: number; size: number } | undefined;
  let at = guessOctaves(shares, wanted);
  for (let tries = 1; ; tries++) {
    at = Math.min(coarsest, Math.max(finest, at));
    const trial = await passes.trial(scaled(shares, fromOctaves(at)));
    const size = bits ? bitsOf(trial, shares, true) : trial.bytes;
    if (size <= goal && (size >= goal * (1 - TOLERANCE) || at === finest || trial.steps.size === 0))
      return trial.steps;
    if (size > goal && at === coarsest) throw impossible(size);
    if (size > goal) over = at;
    else under = { at, trial };
    if (under && tries >= MOST_TRIALS) return under.trial.steps;
    // An octave is one bit a weight at most, and less where steps are coarse.
    const steepest = bits ? 1 : weights / 8;
    const slope = last
      ? Math.min(steepest, Math.max(steepest / 50, (last.size - size) / (at - last.at) || 0))
      : steepest;
    last = { at, size };
    at += (size - aim) / slope;
    if (over !== undefined && under && (tries > 5 || at <= over || at >= under.at))
      at = (over + under.at) / 2;
    if (!under && tries > 5) at = coarsest;
  }
}
