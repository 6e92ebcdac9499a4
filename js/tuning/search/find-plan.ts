// Finds a plan for a size, or the smallest one within an error.

import { invalid } from '../../base/errors.js';
import type { Files } from '../../base/options.js';
import type { Analysis, Weight } from '../../encoder/analyse/analysis.js';
import { targetFor } from '../../encoder/lower/targets.js';
import type { CompressOptions } from '../../encoder/options.js';
import { settle } from '../../encoder/passes.js';
import { BudgetSearch, stepsAtBits } from '../../encoder/plan/budget.js';
import { goalOf } from '../../encoder/plan/goal.js';
import { proportionsOf } from '../../encoder/plan/proportions.js';
import { type Plan, planOf } from '../../encoder/plan/saved-plan.js';
import { type Steps, withoutKept } from '../../encoder/plan/steps.js';
import { prepare, restoredFiles } from '../../encoder/prepare.js';
import { unchangedAmong } from '../../encoder/quantize/unchanged.js';
import { write } from '../../encoder/write/write.js';
import { coarsestWithin, MOST_TRIALS } from './coarsest.js';
import { nearestToBase, stepsOfBase } from './from-base.js';
import { groupsOf } from './probe.js';
import { measureProportions } from './proportions.js';

/** What a search measures, and must stay within. */
export interface Objective {
  /** How wrong a restored model is: 0 is exact. */
  errorOf(model: Files<Uint8Array>): Promise<number>;
  limit?: number;
  /** What the limit is called in a refusal. */
  limitName?: string;
}

type Search = Omit<CompressOptions, 'base'> & {
  split?: number;
  /** Set where statistics give the proportions between the weights. Else they are probed. */
  trustsStatistics: boolean;
};

// Those that find out how the measure grows.
const FIRST_CALLS = 3;
// Where sensitivities are measured, and a search starts, if there is no size to go by.
const USUAL_BITS = 5;

export const hasSize = ({ bits, targetBytes }: CompressOptions) =>
  (bits ?? targetBytes) !== undefined;

export const aboveLimit = (error: number, { limit, limitName = String(limit) }: Objective) =>
  invalid(
    `at that size the error is ${error.toPrecision(3)}, which is above ${limitName}: allow a larger size or error`,
  );

/** No steps, which is lossless, where no others will do. */
export async function findPlan(
  analysis: Analysis,
  search: Search,
  objective: Objective,
): Promise<Plan> {
  const { bits, targetBytes, split, signal, threads, as, trustsStatistics } = search;
  const { errorOf, limit } = objective;
  const setting = { as, calibrated: search.statistics !== undefined };
  const preparing = { target: targetFor(as), signal };
  async function meetBudget(proportions: Steps): Promise<Steps> {
    const goal = goalOf({ bits, targetBytes }, proportions, analysis);
    const { steps } = await settle(new BudgetSearch(goal), async function* (steps) {
      return yield* write(await prepare(analysis, steps, preparing), { split, signal, threads });
    });
    return steps;
  }
  const start = hasSize(search)
    ? await meetBudget(proportionsOf(analysis.weights))
    : stepsAtBits(USUAL_BITS, analysis);
  if (start.size === 0) return planOf(start, setting);

  const groups = trustsStatistics ? [] : groupsOf([...start.keys()]);
  // Most searches end within half of their trials.
  const total =
    (trustsStatistics ? 0 : groups.length + FIRST_CALLS) +
    (limit === undefined ? 0 : MOST_TRIALS / 2);
  let calls = 0;
  async function errorAt(steps: Steps, reused?: ReadonlySet<Weight>): Promise<number> {
    const prepared = await prepare(analysis, steps, { ...preparing, reused });
    const error = await errorOf(await restoredFiles(prepared, { signal, threads }));
    if (steps.size === 0 && !Number.isFinite(error))
      throw invalid(`evaluate must return a number, not ${error}`);
    search.onProgress?.({ done: ++calls, total: Math.max(total, calls + 1) });
    return Number.isNaN(error) ? Infinity : error; // A model that quantizing broke.
  }
  const measured = trustsStatistics ? start : await measureProportions(groups, start, errorAt);

  if (hasSize(search)) {
    const steps = withoutKept(trustsStatistics ? start : await meetBudget(measured));
    const error = limit === undefined ? 0 : await errorAt(steps);
    if (error > (limit ?? 0)) throw aboveLimit(error, objective);
    return planOf(steps, setting);
  }
  const earlier = stepsOfBase(measured);
  const near =
    earlier &&
    (await nearestToBase(
      limit ?? 0,
      earlier,
      await unchangedAmong(analysis.weights, signal),
      errorAt,
    ));
  if (near) return planOf(near.steps, setting, near.reused);
  // What was measured is what is written, so no weight keeps a base's codes.
  const hasBase = analysis.weights.some((weight) => weight.earlier);
  return planOf(
    await coarsestWithin(limit ?? 0, measured, errorAt),
    setting,
    hasBase ? new Set() : undefined,
  );
}
