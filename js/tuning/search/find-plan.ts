// Finds a plan for a size, or the smallest one within an error.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { Files } from '../../base/options.js';
import type { Analysis } from '../../encoder/analyse/analysis.js';
import { targetFor } from '../../encoder/lower/targets.js';
import type { CompressOptions } from '../../encoder/options.js';
import { settle } from '../../encoder/passes.js';
import { BudgetSearch, stepsAtBits } from '../../encoder/plan/budget.js';
import { goalOf } from '../../encoder/plan/goal.js';
import { proportionsOf } from '../../encoder/plan/proportions.js';
import type { Plan } from '../../encoder/plan/saved-plan.js';
import { planOf } from '../../encoder/plan/saved-plan.js';
import type { Steps } from '../../encoder/plan/steps.js';
import { withoutKept } from '../../encoder/plan/steps.js';
import { prepare, restoredFiles } from '../../encoder/prepare.js';
import type { OpenAnalysis } from '../../encoder/start-analysis.js';
import { startAnalysis } from '../../encoder/start-analysis.js';
import { write } from '../../encoder/write/write.js';
import { readToEnd } from '../../io/reader.js';
import type { ModelFile } from '../../model/model-file.js';
import { runControl } from '../judge/control.js';
import { coarsestWithin, MOST_TRIALS } from './coarsest.js';
import { groupsOf } from './probe.js';
import { measureProportions } from './proportions.js';

export interface Aim {
  /** How wrong a restored model is: 0 is exact. */
  errorOf(model: Files<Uint8Array>): Promise<number>;
  limit?: number;
  /** What the limit is called in a refusal. */
  limitName?: string;
  /** Leaves the proportions between the weights to the statistics. */
  keepsProportions?: boolean;
}

type Search = Omit<CompressOptions, 'base'> & { split?: number };

// The control, and three that find out how the measure grows.
const FIXED_CALLS = 4;
// Where sensitivities are measured, and a search starts, if there is no size to go by.
const USUAL_BITS = 5;

const hasSizeIn = ({ bits, targetBytes }: Search) => (bits ?? targetBytes) !== undefined;

async function bytesByPath(files: readonly ModelFile[]): Promise<Files<Uint8Array>> {
  const entries = [];
  for (const { path, source } of files) entries.push([path, await readToEnd(source)]);
  return Object.fromEntries(entries);
}

async function findSteps(analysis: Analysis, search: Search, aim: Aim): Promise<Steps> {
  const { bits, targetBytes, split, signal, threads } = search;
  const { errorOf, limit, keepsProportions, limitName = String(limit) } = aim;
  const budget = { bits, targetBytes };
  const hasSize = hasSizeIn(search);
  const preparing = { target: targetFor(search.as), signal };
  const meetBudget = (proportions: Steps) =>
    settle(new BudgetSearch(goalOf(budget, proportions, analysis)), async function* (steps) {
      return yield* write(await prepare(analysis, steps, preparing), { split, signal, threads });
    }).then(({ steps }) => steps);
  const start = hasSize
    ? await meetBudget(proportionsOf(analysis.weights))
    : stepsAtBits(USUAL_BITS, analysis);
  if (start.size === 0) return start;

  const groups = keepsProportions ? [] : groupsOf([...start.keys()]);
  const total = sum(analysis.files, ({ source }) => source.size ?? 0);
  const allCalls = groups.length + FIXED_CALLS + (limit === undefined ? 0 : MOST_TRIALS);
  let calls = 0;
  async function errorAt(steps: Steps): Promise<number> {
    const error = await errorOf(
      await restoredFiles(await prepare(analysis, steps, preparing), { signal, threads }),
    );
    if (steps.size === 0 && !Number.isFinite(error))
      throw invalid(`evaluate must return a number, not ${error}`);
    search.onProgress?.({ done: Math.floor((total * ++calls) / allCalls), total });
    return Number.isNaN(error) ? Infinity : error; // A model that quantizing broke.
  }
  if (limit !== undefined)
    await runControl(
      analysis.files,
      limit,
      async (files) => errorOf(await bytesByPath(files)),
      signal,
    );
  const measured = keepsProportions ? start : await measureProportions(groups, start, errorAt);

  if (hasSize) {
    const steps = withoutKept(keepsProportions ? start : await meetBudget(measured));
    const error = limit === undefined ? 0 : await errorAt(steps);
    if (error <= (limit ?? 0)) return steps;
    throw invalid(
      `at that size the error is ${error.toPrecision(3)}, which is above ${limitName}: allow a larger size or error`,
    );
  }
  const steps = await coarsestWithin(limit ?? 0, measured, errorAt);
  if (steps.size > 0 || limit === 0) return steps;
  const message = `no quantized model stays within ${limitName}, so the result is the original${search.as ? `, not ${search.as}` : ''}`;
  search.onWarning?.({ code: 'NOTHING_QUANTIZED', message });
  return steps;
}

export async function findPlan(
  files: ModelFile[],
  search: Search,
  aimFor: (analysis: OpenAnalysis) => Promise<Aim>,
): Promise<Plan> {
  // The samples' own words get finer steps, which flatters a model on held-out ones, and helps no
  // other text. So where only an error bounds the search, it must be met without that help.
  const analysis = await startAnalysis(files, { ...search, ignoresWordCounts: !hasSizeIn(search) });
  try {
    const steps = await findSteps(analysis, search, await aimFor(analysis));
    return planOf(steps, { as: search.as, calibrated: search.statistics !== undefined });
  } finally {
    await analysis.close();
  }
}
