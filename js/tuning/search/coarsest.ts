// Finds the coarsest steps that keep an error, in few trials: each takes a run of the model.

import { worthwhile } from '../../encoder/plan/sizes.js';
import { rangeOf, type Steps, scaled } from '../../encoder/plan/steps.js';
import { fromOctaves, log2 } from '../../engine/lines.js';

export const MOST_TRIALS = 10;
// An error this near the limit leaves about a twentieth of a bit to gain.
const NEAR_ENOUGH = 0.96;
// In octaves of the step.
const NARROWEST_RANGE = 0.02;
// A longer one could land where the error no longer follows the step.
const LONGEST_JUMP = 4;

interface Trial {
  /** Both in octaves. */
  scale: number;
  error: number;
}

/** Where the line through the last two trials meets `aim`. An error grows with the step, or its square. */
function nextScale(aim: number, last: Trial, before?: Trial): number {
  const measured = before ? (last.error - before.error) / (last.scale - before.scale) : 1;
  const slope = measured >= 0.5 && measured <= 4 ? measured : 1;
  return last.scale + Math.max(-LONGEST_JUMP, Math.min(LONGEST_JUMP, (aim - last.error) / slope));
}

/** `start` gives the proportions, and is tried first. No steps, which is lossless, if none will do. */
export async function coarsestWithin(
  maxError: number,
  start: Steps,
  errorOf: (steps: Steps) => Promise<number>,
): Promise<Steps> {
  let [fine, coarse] = rangeOf(start);
  let best: Steps = new Map();
  let before: Trial | undefined;
  for (
    let trials = 0, scale = 0;
    trials < MOST_TRIALS && coarse - fine > NARROWEST_RANGE;
    trials++
  ) {
    const steps = worthwhile(scaled(start, fromOctaves(scale)));
    const error = await errorOf(steps);
    if (error <= maxError) [fine, best] = [scale, steps];
    else coarse = scale;
    if (error <= maxError && error > NEAR_ENOUGH * maxError) break;
    const trial = { scale, error: log2(error) };
    const next = nextScale(log2(((1 + NEAR_ENOUGH) / 2) * maxError), trial, before);
    scale = next > fine && next < coarse ? next : (fine + coarse) / 2;
    before = trial;
  }
  return best;
}
