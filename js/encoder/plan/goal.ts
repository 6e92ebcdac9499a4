// What a budget asks of the weights, whether it is in bits or in bytes.

import { sum } from '../../base/bytes.js';
import type { ModelInfo } from '../../model/describe.js';
import type { Analysis, Budget } from '../analyse/analysis.js';
import type { Steps } from './steps.js';

// No target has wider codes, so more bits than these are no reason to keep its weights exact.
const BITS_OF_A_CODE = 8;

export interface Goal {
  /** Of the weights that it is spent on. */
  readonly proportions: Steps;
  /** The most that `sizeOf` may give. */
  readonly bytes: number;
  /** About how much of that is no weight's. */
  readonly restBytes: number;
  sizeOf(written: ModelInfo): number;
  /** Says why it can't be met, given the least size there is. */
  refusal(least: number): string;
}

function goalInBits(bits: number, all: Steps): Goal {
  // A weight that takes fewer when exact comes on top, like all that stays exact.
  const proportions = new Map(
    [...all].filter(
      ([{ exactBytes, count, constraints }]) =>
        8 * exactBytes > count * (constraints.mayStayExact ? bits : Math.min(bits, BITS_OF_A_CODE)),
    ),
  );
  const count = sum(proportions.keys(), (weight) => weight.count);
  const names = new Set(
    [...proportions.keys()].flatMap(({ tensors }) => tensors.map(({ name }) => name)),
  );
  return {
    proportions,
    bytes: (bits * count) / 8,
    restBytes: 0,
    sizeOf: ({ tensors }) =>
      sum(tensors, ({ name, storedBytes }) => (names.has(name) ? storedBytes : 0)),
    refusal: (least) =>
      `bits is ${bits}, but the fewest possible are ${Math.ceil((800 * least) / count) / 100}`,
  };
}

function goalInBytes(bytes: number, proportions: Steps, { weights, restBytes }: Analysis): Goal {
  const unplanned = weights.filter((weight) => !proportions.has(weight));
  return {
    proportions,
    bytes,
    restBytes: restBytes + sum(unplanned, ({ exactBytes }) => exactBytes),
    sizeOf: ({ storedBytes }) => storedBytes,
    refusal: (least) => `the budget is ${bytes} bytes, but the smallest possible is ${least} bytes`,
  };
}

export const goalOf = (
  { bits, targetBytes = 0 }: Budget,
  proportions: Steps,
  analysis: Analysis,
): Goal => (bits ? goalInBits(bits, proportions) : goalInBytes(targetBytes, proportions, analysis));
