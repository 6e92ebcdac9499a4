// Meets an error with steps that stay as near to a base's as they can, which keeps the update small.

import { sum } from '../../base/bytes.js';
import type { Weight } from '../../encoder/analyse/analysis.js';
import { stepForBytes } from '../../encoder/plan/sizes.js';
import { type Steps, scaled } from '../../encoder/plan/steps.js';
import { fromOctaves, log2 } from '../../engine/lines.js';
import { sizeOfShape } from '../../tensor/shape.js';

// The weights that have changed are refined first. Then so large a share of the others joins them.
const SHARES_MADE_ANEW = [0, 1 / 8, 1 / 2];
// In octaves of the step, each of which is a bit. Past the last, refining more weights is cheaper.
const REFINEMENTS = [1 / 8, 1 / 4, 1 / 2, 1];

/** The steps at which each weight takes what it did in the base. Undefined if the base has too few of them. */
export function stepsOfBase(usual: Steps): Steps | undefined {
  const earlier = new Map<Weight, number>();
  for (const weight of usual.keys()) {
    const bytes = weight.earlier?.outcome.storedBytes;
    const twins = weight.count / sizeOfShape(weight.tensors[0].entry.shape);
    if (bytes) earlier.set(weight, stepForBytes(weight, twins * bytes));
  }
  const known = sum(earlier.keys(), ({ count }) => count);
  if (2 * known < sum(usual.keys(), ({ count }) => count)) return undefined;
  // A new weight keeps its proportion to the others.
  const scale = fromOctaves(
    sum(earlier, ([weight, step]) => weight.count * log2(step / Number(usual.get(weight)))) / known,
  );
  return new Map([...scaled(usual, scale), ...earlier]);
}

/** A weight's squared output error for each of its values, as far as statistics tell. */
const errorPerValue = ({ scaling }: Weight, step: number) =>
  (scaling?.outputError ?? 0) * step * step;

/** Undefined where so much must change that the base's steps are no help. */
export async function nearestToBase(
  limit: number,
  earlier: Steps,
  unchanged: ReadonlySet<Weight>,
  errorOf: (steps: Steps, reused: ReadonlySet<Weight>) => Promise<number>,
): Promise<{ steps: Steps; reused: ReadonlySet<Weight> } | undefined> {
  if ((await errorOf(earlier, unchanged)) <= limit) return { steps: earlier, reused: unchanged };
  const errorAtBase = (weight: Weight) => errorPerValue(weight, earlier.get(weight) ?? 0);
  const worstFirst = [...unchanged].sort((a, b) => errorAtBase(b) - errorAtBase(a));
  const all = sum(unchanged, ({ count }) => count);
  let tried = earlier.size;
  for (const share of SHARES_MADE_ANEW) {
    let room = share * all;
    const reused = new Set(unchanged);
    for (const weight of worstFirst) {
      if (weight.count > room) continue;
      room -= weight.count;
      reused.delete(weight);
    }
    if (reused.size === tried) continue;
    tried = reused.size;
    const others = new Map([...earlier].filter(([weight]) => !reused.has(weight)));
    const refinedBy = (octaves: number) =>
      new Map([...earlier, ...scaled(others, fromOctaves(-octaves))]);
    let best: Steps | undefined;
    // The finest comes first: if that fails, all do.
    for (const steps of REFINEMENTS.toReversed().map(refinedBy)) {
      if ((await errorOf(steps, reused)) > limit) break;
      best = steps;
    }
    if (best) return { steps: best, reused };
  }
  return undefined;
}
