// Measures how much each tensor's errors matter, and sets the steps in proportion.

import { sum } from '../base/bytes.js';
import type { Weight } from '../encoder/analyse/analysis.js';
import { believable } from '../encoder/plan/proportions.js';
import { type Steps, scaled } from '../encoder/plan/steps.js';

const MOST_GROUPS = 96;
// Probes stay where the error still grows smoothly with the step.
const COARSEST_PROBE = 0.5;

/** Past the limit, the largest stay alone and the rest proportion groups with their neighbours. */
export function groupsOf(weights: Weight[]): Weight[][] {
  const groups = weights.map((weight) => [weight]);
  if (groups.length <= MOST_GROUPS) return groups;
  const half = MOST_GROUPS / 2;
  const alone = new Set(groups.toSorted((a, b) => b[0].count - a[0].count).slice(0, half));
  const rest = groups.filter((group) => !alone.has(group));
  const shared = Array.from({ length: half }, (_, i) =>
    rest
      .slice(Math.floor((i * rest.length) / half), Math.floor(((i + 1) * rest.length) / half))
      .flat(),
  );
  return [...alone, ...shared];
}

/**
 * Squared errors add up and grow with the square of the step, while a halved step costs each weight
 * a bit. So at the best steps, every group adds the same error for each of its weights.
 */
export async function measureProportions(
  groups: Weight[][],
  start: Steps,
  errorOf: (steps: Steps) => Promise<number>,
): Promise<Steps> {
  const probe: Steps = new Map(
    [...scaled(start, 2)].map(([weight, step]) => [weight, Math.min(step, COARSEST_PROBE)]),
  );
  const base = await errorOf(new Map());
  const harm = async (steps: Steps) => Math.abs((await errorOf(steps)) - base);
  // A KL divergence grows with the square of the step, and a relative error with the step itself.
  const isSquared = (await harm(scaled(probe, 1 / 2))) > 8 * (await harm(scaled(probe, 1 / 8)));

  const rates: number[] = [];
  for (const group of groups) {
    const error = await harm(new Map(group.map((weight) => [weight, Number(probe.get(weight))])));
    rates.push((isSquared ? error : error * error) / sum(group, ({ count }) => count));
  }
  const felt = rates.filter((rate) => rate > 0 && rate < Infinity).sort((a, b) => a - b);
  const typical = felt[felt.length >> 1];
  const proportions = new Map<Weight, number>();
  for (const [i, group] of groups.entries()) {
    const factor = typical ? believable(Math.sqrt(typical / rates[i])) : 1;
    for (const weight of group) proportions.set(weight, factor * Number(probe.get(weight)));
  }
  return proportions;
}
