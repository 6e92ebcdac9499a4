// The one probe of sensitivity: a weight is quantized alone, and the model's output error is measured.

import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { WeightCandidate } from '../../encoder/analyse/analysis.js';

// Each group takes a run of the model, or two. With the search, `tune` stays within 109.
export const MOST_GROUPS = 94;

export interface Finding {
  /** Which of the layer's outputs were quantized. Absent for all. */
  outputs?: boolean[];
  /** This weight's part of the squared output error. */
  squaredError: number;
}

export interface Probing<Weight> {
  /** The squared output error with only these weights quantized, and of those only `outputs`. */
  squaredErrorOf(steps: ReadonlyMap<Weight, number>, outputs?: boolean[]): Promise<number>;
  /** Where a weight that is probed alone should be so in halves. */
  halvesOf?(weight: Weight): boolean[][] | undefined;
  /** Called after each group. */
  advance?(done: number, total: number): void;
}

/** Past the limit, the largest stay alone and the rest share groups with their neighbours. */
export function groupsOf<Weight extends WeightCandidate>(
  weights: Weight[],
  most = MOST_GROUPS,
): Weight[][] {
  const groups = weights.map((weight) => [weight]);
  if (groups.length <= most) return groups;
  const half = Math.floor(most / 2);
  const alone = new Set(groups.toSorted((a, b) => b[0].count - a[0].count).slice(0, half));
  const rest = groups.filter((group) => !alone.has(group));
  const shared = Array.from({ length: half }, (_, i) =>
    rest
      .slice(Math.floor((i * rest.length) / half), Math.floor(((i + 1) * rest.length) / half))
      .flat(),
  );
  return [...alone, ...shared];
}

export async function probe<Weight extends WeightCandidate>(
  groups: Weight[][],
  steps: ReadonlyMap<Weight, number>,
  { squaredErrorOf, halvesOf, advance }: Probing<Weight>,
): Promise<Map<Weight, Finding[]>> {
  const findings = new Map<Weight, Finding[]>();
  for (const [done, group] of groups.entries()) {
    const theirSteps = new Map(group.map((weight) => [weight, Number(steps.get(weight))]));
    const values = sum(group, ({ count }) => count);
    const halves = group.length === 1 ? halvesOf?.(group[0]) : undefined;
    for (const outputs of halves ?? [undefined]) {
      const ofGroup = await squaredErrorOf(theirSteps, outputs);
      for (const weight of group)
        append(findings, weight, { outputs, squaredError: (ofGroup * weight.count) / values });
    }
    advance?.(done + 1, groups.length);
  }
  return findings;
}

/** Probes stay where the error still grows with the square of the step. */
export const noCoarserThan = <Weight>(coarsest: number, steps: ReadonlyMap<Weight, number>) =>
  new Map([...steps].map(([weight, step]) => [weight, Math.min(step, coarsest)]));
