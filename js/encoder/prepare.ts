// From a plan to what one pass writes.
import type { Analysis, Weight } from './analyse/analysis.js';
import { frameBytesFor } from './cut.js';
import { quantizeToBytes } from './int8/codes.js';
import { convertToInt8 } from './int8/convert.js';
import { type Recipe, recipeOf } from './plan/recipe.js';
import type { Steps } from './plan/steps.js';
import type { History } from './update/history.js';

export interface PrepareOptions {
  as?: 'int8';
  split?: number;
  signal?: AbortSignal;
  /** What the weights were in the base, where there is one. */
  history?: History;
  /** The reason for a weight that has no step. */
  whyExact?: string;
}

export async function prepare(
  analysis: Analysis,
  steps: Steps,
  { as, split, signal, history, whyExact }: PrepareOptions,
): Promise<Recipe> {
  const fresh = recipeOf(analysis, steps, whyExact);
  const recipe = history ? history.withUnchangedBlocks(fresh, steps) : fresh;
  if (as === undefined || steps.size === 0) return recipe;
  async function quantize(weight: Weight, step: number) {
    if (!weight.shaping) return 'it is all zeros';
    const earlier = await history?.bytesFor(weight, weight.shaping, step);
    if (earlier && 'codes' in earlier) return earlier;
    return quantizeToBytes(weight.tensors[0], earlier ?? weight.shaping, {
      step,
      frameBytes: frameBytesFor(split),
      signal,
    });
  }
  return convertToInt8(analysis, steps, recipe, quantize, signal);
}
