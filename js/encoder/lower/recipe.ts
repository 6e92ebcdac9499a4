// What one pass writes.

import type { ModelFile, Outcome, Region } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Analysis } from '../analyse/analysis.js';
import { KEPT, SMALLER_EXACT } from '../analyse/reasons.js';
import type { Copies, Cutting, Treatment } from '../pieces/treatment.js';
import type { QuantizedWeight } from '../quantize/quantized-weight.js';

export interface Recipe extends Cutting {
  readonly files: readonly ModelFile[];
  /** For the catalog: why a region stays exact, or float. */
  readonly notes: ReadonlyMap<Region, Outcome>;
  /** For a region of a lowered file: the one that it comes from, and what its name has behind that of its codes. */
  readonly origins?: ReadonlyMap<Region, { region: Region; suffix: string }>;
}

export const allExact = (
  files: readonly ModelFile[],
  copies: Copies,
  frameBytes: number,
): Recipe => ({
  files,
  frameBytes,
  treatments: new Map(),
  copies,
  notes: new Map(),
});

/** Every tensor stays where it is. `whyExact` is the reason for a weight that is not among `quantized`. */
export function recipeInPlace(
  { files, weights, copies, reasons, frameBytes }: Analysis,
  quantized: readonly QuantizedWeight[],
  whyExact = SMALLER_EXACT,
): Recipe {
  // Where everything fits, the result is the lossless file, byte for byte.
  if (quantized.length === 0 && weights.some(({ isKept }) => !isKept))
    return allExact(files, copies, frameBytes);
  const treatments = new Map<Region, Treatment>();
  const notes = new Map<Region, Outcome>();
  function note({ regions }: ModelTensor, outcome: Outcome): void {
    for (const { region } of regions) notes.set(region, outcome);
  }
  for (const [tensor, exactBecause] of reasons) note(tensor, { exactBecause });
  for (const { tensors, isKept } of weights)
    for (const tensor of tensors) note(tensor, { exactBecause: isKept ? KEPT : whyExact });
  for (const { weight, inPlace, integers, floatBecause } of quantized) {
    for (const tensor of weight.tensors) {
      const treatment = inPlace(tensor);
      for (const { region } of tensor.regions) treatments.set(region, treatment);
      note(tensor, {
        floatBecause: integers ? 'it is no part of a graph that can be rewritten' : floatBecause,
      });
    }
  }
  return { files, frameBytes, treatments, copies, notes };
}
