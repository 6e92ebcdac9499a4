// Predicts sizes from the survey, and picks steps for a size. Nothing is encoded here.

import { sum } from '../../base/bytes.js';
import { COARSEST_RUNG, RUNGS } from '../../engine/encoder.js';
import { fromOctaves, log2 } from '../../engine/lines.js';
import type { Weight } from '../analyse/analysis.js';
import { rangeOf, type Steps, scaled } from './steps.js';

// Of the range of scales, which then is finer than a float32 step.
const HALVINGS = 24;
// Past the last rung, the size grows as it did over this many.
const RUNGS_FOR_SLOPE = 4;

// Of their 16 bits, the others may give up four, which still leaves no error to speak of.
const MOST_PAID_BY_OTHERS = 1 / 4;
// Of a budget: well within its tolerance.
const NEGLIGIBLE = 1 / 400;

export function quantizedBytes({ bytesByRung: bytes }: Weight, step: number): number {
  const rung = 2 * log2(COARSEST_RUNG / step);
  const last = RUNGS - 1;
  if (rung >= last) {
    const slope = (bytes[last] - bytes[last - RUNGS_FOR_SLOPE]) / RUNGS_FOR_SLOPE;
    return bytes[last] + (rung - last) * slope;
  }
  const below = Math.floor(rung);
  return bytes[below] + (rung - below) * (bytes[below + 1] - bytes[below]);
}

/** Without the weights that are no larger exact. */
export const worthwhile = (steps: Steps): Steps =>
  new Map([...steps].filter(([weight, step]) => quantizedBytes(weight, step) < weight.exactBytes));

const predictedBytes = (steps: Steps) =>
  sum(steps, ([weight, step]) => Math.min(weight.exactBytes, quantizedBytes(weight, step)));

function scaledToFit(proportions: Steps, bytes: number): Steps {
  let [fine, coarse] = rangeOf(proportions);
  for (let i = 0; i < HALVINGS; i++) {
    const middle = (fine + coarse) / 2;
    if (predictedBytes(scaled(proportions, fromOctaves(middle))) > bytes) fine = middle;
    else coarse = middle;
  }
  return worthwhile(scaled(proportions, fromOctaves(coarse)));
}

/** The step at which a weight should take `bytes`. */
export const stepForBytes = (weight: Weight, bytes: number) =>
  scaledToFit(new Map([[weight, 1]]), bytes).get(weight) ?? weight.finestStep;

/** The weights to keep exact with what the finest step leaves of `bytes`. */
function affordedExact(weights: Weight[], bytes: number): Set<Weight> {
  const atFinest = (weight: Weight) =>
    Math.min(weight.exactBytes, quantizedBytes(weight, weight.finestStep));
  const extraOf = (weight: Weight) => weight.exactBytes - atFinest(weight);
  let quantizedRest = sum(weights, atFinest);
  let spare = bytes - quantizedRest;
  if (spare <= 0) return new Set();
  const exact: Weight[] = [];
  // A weight that does not fit can still use the budget up, if the others pay with coarser steps.
  let last: { weight: Weight; after: number } | undefined;
  const able = weights.filter(({ constraints }) => constraints.mayStayExact);
  for (const weight of able.toSorted((a, b) => extraOf(b) - extraOf(a))) {
    const shortfall = extraOf(weight) - spare;
    if (shortfall <= 0) {
      exact.push(weight);
      spare -= extraOf(weight);
      quantizedRest -= atFinest(weight);
    } else if (shortfall < MOST_PAID_BY_OTHERS * (quantizedRest - atFinest(weight)))
      last = { weight, after: exact.length };
  }
  const isUsedUp = spare < NEGLIGIBLE * bytes;
  return new Set(last && !isUsedUp ? [...exact.slice(0, last.after), last.weight] : exact);
}

/** Steps in proportion to `proportions`, with which their weights should take `bytes`. */
export function stepsForSize(proportions: Steps, bytes: number): Steps {
  const exact = affordedExact([...proportions.keys()], bytes);
  const others = new Map([...proportions].filter(([weight]) => !exact.has(weight)));
  return others.size > 0
    ? scaledToFit(others, bytes - sum(exact, ({ exactBytes }) => exactBytes))
    : others;
}
