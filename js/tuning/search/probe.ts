// Measures what each weight's errors do: it is quantized alone, and the model is run.

import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Weight } from '../../encoder/analyse/analysis.js';
import type { Steps } from '../../encoder/plan/steps.js';

// Each group takes a run of the model, or two. With the search, `tune` stays within 109.
export const MOST_GROUPS = 94;

export interface Finding {
  /** Which of the layer's outputs were quantized. Absent for all. */
  outputs?: boolean[];
  /** This weight's part of the squared error. */
  harm: number;
}

export interface Probing {
  /** The squared error with only these weights quantized, and of those only `outputs`. */
  harmOf(steps: Steps, outputs?: boolean[]): Promise<number>;
  /** Where a weight that is probed alone should be so in halves. */
  halvesOf?(weight: Weight): boolean[][] | undefined;
  /** Called after each group. */
  advance?(done: number, total: number): void;
}

/** Past the limit, the largest stay alone and the rest share groups with their neighbours. */
export function groupsOf(weights: Weight[], most = MOST_GROUPS): Weight[][] {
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

export async function probe(
  groups: Weight[][],
  steps: Steps,
  { harmOf, halvesOf, advance }: Probing,
): Promise<Map<Weight, Finding[]>> {
  const findings = new Map<Weight, Finding[]>();
  for (const [done, group] of groups.entries()) {
    const theirSteps = new Map(group.map((weight) => [weight, Number(steps.get(weight))]));
    const values = sum(group, ({ count }) => count);
    const halves = group.length === 1 ? halvesOf?.(group[0]) : undefined;
    for (const outputs of halves ?? [undefined]) {
      const harm = await harmOf(theirSteps, outputs);
      for (const weight of group)
        append(findings, weight, { outputs, harm: (harm * weight.count) / values });
    }
    advance?.(done + 1, groups.length);
  }
  return findings;
}

/** Probes stay where the error still grows with the square of the step. */
export const noCoarserThan = (coarsest: number, steps: Steps): Steps =>
  new Map([...steps].map(([weight, step]) => [weight, Math.min(step, coarsest)]));
