// What the later stages are told of a plan.

import type { ModelFile, Outcome, Region } from '../../model/model-file.js';
import type { Analysis } from '../analyse/analysis.js';
import type { Copies } from '../analyse/copies.js';
import { KEPT, SMALLER_EXACT } from '../analyse/reasons.js';
import { treatmentsOf } from '../analyse/treatments.js';
import type { Treatment } from '../cut.js';
import type { Steps } from './steps.js';

export interface Recipe {
  readonly files: readonly ModelFile[];
  readonly treatments: ReadonlyMap<Region, Treatment>;
  readonly copies: Copies;
  /** Why a region stays exact. */
  readonly reasons: ReadonlyMap<Region, string>;
  /** What the frames can't tell of a region's outcome. */
  readonly notes?: ReadonlyMap<Region, Outcome>;
}

export const allExact = (files: readonly ModelFile[], copies: Copies): Recipe => ({
  files,
  treatments: new Map(),
  copies,
  reasons: new Map(),
});

export const withoutKept = (steps: Steps): Steps =>
  new Map([...steps].filter(([{ isKept }]) => !isKept));

/** `whyExact` is the reason for a weight that has no step. */
export function recipeOf(
  { files, weights, copies, reasons }: Analysis,
  steps: Steps,
  whyExact = SMALLER_EXACT,
): Recipe {
  // Where everything fits, the result is the lossless file, byte for byte.
  const fitsExactly = steps.size === 0 && weights.some(({ isKept }) => !isKept);
  if (fitsExactly) return allExact(files, copies);
  const exactWeights = weights
    .filter((weight) => !steps.has(weight))
    .flatMap(({ tensors, isKept }) =>
      tensors.map((tensor) => [tensor, isKept ? KEPT : whyExact] as const),
    );
  return {
    files,
    treatments: new Map([...steps].flatMap(([weight, step]) => [...treatmentsOf(weight, step)])),
    copies,
    reasons: new Map(
      [...reasons, ...exactWeights].flatMap(([{ regions }, reason]) =>
        regions.map(({ region }) => [region, reason] as const),
      ),
    ),
  };
}
