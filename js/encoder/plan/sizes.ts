// Predicts sizes from the survey, and picks steps for a size. Nothing is encoded here.
import { sum } from '../../base/bytes.js';
import { COARSEST_RUNG, RUNGS } from '../../engine/encoder.js';
import type { Weight } from '../analyse/analysis.js';
import { fromOctaves, log2 } from '../octaves.js';
import { FINEST_STEP, rangeOf, type Steps, scaled } from './steps.js';

const HALVINGS = 24;
// Past the last rung, the size grows as it did over this many.
const RUNGS_FOR_SLOPE = 4;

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

function scaledToFit(shares: Steps, bytes: number): Steps {
  let [fine, coarse] = rangeOf(shares);
  for (let i = 0; i < HALVINGS; i++) {
    const middle = (fine + coarse) / 2;
    if (predictedBytes(scaled(shares, fromOctaves(middle))) > bytes) fine = middle;
    else coarse = middle;
  }
  return worthwhile(scaled(shares, fromOctaves(coarse)));
}

/** The weights to keep exact with what the finest step leaves of `bytes`. */
function affordedExact(weights: Weight[], bytes: number): Set<Weight> {
  const atFinest = (weight: Weight) =>
    Math.min(weight.exactBytes, quantizedBytes(weight, FINEST_STEP));
  const extraOf = (weight: Weight) => weight.exactBytes - atFinest(weight);
  let quantizedRest = sum(weights, atFinest);
  let spare = bytes - quantizedRest;
  if (spare <= 0) return new Set();
  const exact: Weight[] = [];
  // A weight that does not fit can still use the budget up, if the others pay with coarser steps.
  let last: { weight: Weight; after: number } | undefined;
  for (const weight of weights.toSorted((a, b) => extraOf(b) - extraOf(a))) {
    const shortfall = extraOf(weight) - spare;
    if (shortfall <= 0) {
      exact.push(weight);
      spare -= extraOf(weight);
      quantizedRest -= atFinest(weight);
    } else if (shortfall < (quantizedRest - atFinest(weight)) / 4)
      last = { weight, after: exact.length };
  }
  const isUsedUp = spare < bytes / 400;
  return new Set(last && !isUsedUp ? [...exact.slice(0, last.after), last.weight] : exact);
}

/** Steps in proportion to `shares`, with which their weights should take `bytes`. */
export function stepsForSize(shares: Steps, bytes: number): Steps {
  const exact = affordedExact([...shares.keys()], bytes);
  const others = new Map([...shares].filter(([weight]) => !exact.has(weight)));
  return others.size > 0
    ? scaledToFit(others, bytes - sum(exact, ({ exactBytes }) => exactBytes))
    : others;
}
