// From a plan to what one pass writes: quantize, then lower.

import { allocateBytes } from '../base/bytes.js';
import type { Execution, Files } from '../base/options.js';
import type { Analysis, Weight } from './analyse/analysis.js';
import { lower } from './lower/lower.js';
import type { Recipe } from './lower/recipe.js';
import { recipeInPlace } from './lower/recipe.js';
import type { Target } from './lower/target.js';
import type { Steps } from './plan/steps.js';
import type { QuantizedWeight } from './quantize/quantized-weight.js';
import { quantizeWeight } from './quantize/quantized-weight.js';
import { restoredFrames } from './quantize/restore.js';
import { finalFiles } from './write/write.js';

export interface Preparing {
  target: Target;
  signal?: AbortSignal;
  /** The weights that stay what they are in the base. */
  reused?: ReadonlySet<Weight>;
  /** The reason for a weight that has no step. */
  whyExact?: string;
}

export async function prepare(
  analysis: Analysis,
  steps: Steps,
  { target, signal, reused, whyExact }: Preparing,
): Promise<Recipe> {
  const quantized: QuantizedWeight[] = [];
  for (const [weight, step] of steps)
    quantized.push(await quantizeWeight(weight, step, reused?.has(weight) ?? false));
  return lower(analysis, quantized, recipeInPlace(analysis, quantized, whyExact), target, signal);
}

/** What each file will restore to, without coding it. */
export async function restoredFiles(recipe: Recipe, work: Execution): Promise<Files<Uint8Array>> {
  const entries: [string, Uint8Array][] = [];
  for (const file of await finalFiles(recipe, work.signal)) {
    const whole = allocateBytes(file.source.size ?? 0);
    for await (const { offset, bytes } of restoredFrames(file, recipe, work))
      whole.set(bytes, offset);
    entries.push([file.path, whole]);
  }
  return Object.fromEntries(entries);
}
