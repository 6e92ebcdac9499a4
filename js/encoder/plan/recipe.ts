// What the later stages are told of a plan.
import type { Region } from '../../model/model-file.js';
import { type Analysis, treatmentsOf } from '../analyse/analyse.js';
import { KEPT, SMALLER_EXACT } from '../analyse/reasons.js';
import type { Treatment } from '../cut.js';
import type { Steps } from './steps.js';

export interface Recipe {
  readonly treatments: ReadonlyMap<Region, Treatment>;
  /** Why a region stays exact. */
  readonly reasons: ReadonlyMap<Region, string>;
}

export const ALL_EXACT: Recipe = { treatments: new Map(), reasons: new Map() };

export const withoutKept = (steps: Steps): Steps =>
  new Map([...steps].filter(([{ isKept }]) => !isKept));

/** `whyExact` is the reason for a weight that has no step. */
export function recipeOf(
  { weights, reasons }: Analysis,
  steps: Steps,
  whyExact = SMALLER_EXACT,
): Recipe {
  // Where everything fits, the result is the lossless file, byte for byte.
  const fitsExactly = steps.size === 0 && weights.some(({ isKept }) => !isKept);
  if (fitsExactly) return ALL_EXACT;
  const exactWeights = weights
    .filter((weight) => !steps.has(weight))
    .flatMap(({ tensors, isKept }) =>
      tensors.map((tensor) => [tensor, isKept ? KEPT : whyExact] as const),
    );
  return {
    treatments: new Map([...steps].flatMap(([weight, step]) => [...treatmentsOf(weight, step)])),
    reasons: new Map(
      [...reasons, ...exactWeights].flatMap(([{ regions }, reason]) =>
        regions.map(({ region }) => [region, reason] as const),
      ),
    ),
  };
}
