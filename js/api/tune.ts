import { sum } from '../base/bytes.js';
import { checkInteger, invalid, shown } from '../base/errors.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import type { Analysis } from '../encoder/analyse/analysis.js';
import { targetFor } from '../encoder/lower/targets.js';
import { checkLossyOptions } from '../encoder/options.js';
import { settle } from '../encoder/passes.js';
import { BudgetSearch, stepsAtBits } from '../encoder/plan/budget.js';
import { goalOf } from '../encoder/plan/goal.js';
import { proportionsOf } from '../encoder/plan/proportions.js';
import { type Plan, planOf } from '../encoder/plan/saved-plan.js';
import type { Steps } from '../encoder/plan/steps.js';
import { withoutKept } from '../encoder/plan/steps.js';
import { prepare, restoredFiles } from '../encoder/prepare.js';
import { read } from '../encoder/read/read.js';
import { startAnalysis } from '../encoder/start-analysis.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { write } from '../encoder/write/write.js';
import { abortable } from '../io/platform.js';
import { inputsOf, isFiles } from '../model/inputs.js';
import { closeFiles } from '../model/model-file.js';
import { coarsestWithin, MOST_TRIALS } from '../tuning/search.js';
import { groupsOf, measureProportions } from '../tuning/sensitivity.js';

export interface TuneOptions<Model = Uint8Array | Files<Uint8Array>> extends JobOptions {
  /** Gets the whole model, in the form it was given, and returns how wrong its outputs are: 0 is exact. */
  evaluate(model: Model): number | Promise<number>;
  bits?: number;
  targetBytes?: number;
  /** Alone: the smallest file for which `evaluate` stays within this. With a size, both must hold. */
  maxError?: number;
  keep?: string[];
  /** As for `compress`, which must then get them too. */
  statistics?: Source;
  as?: 'int8';
  /** @internal Leaves the proportions between the tensors to the statistics. */
  keepsProportions?: boolean;
  /** As for `compressFile`, if the plan is for that: parts take bytes too. */
  split?: number;
}

const FIXED_CALLS = 3;
// Where sensitivities are measured if there is no size to go by.
const USUAL_BITS = 6;

async function findSteps(
  analysis: Analysis,
  options: TuneOptions<never>,
  evaluate: (model: Files<Uint8Array>) => unknown,
): Promise<Steps> {
  const { bits, targetBytes, maxError, keepsProportions, signal } = options;
  const hasSize = (bits ?? targetBytes) !== undefined;
  const preparing = { target: targetFor(options.as), signal };
  const writing = { split: options.split, signal, threads: options.threads };
  const meetBudget = (proportions: Steps) =>
    settle(new BudgetSearch(goalOf(options, proportions, analysis)), async function* (steps) {
      return yield* write(await prepare(analysis, steps, preparing), writing);
    });
  const start = hasSize
    ? await meetBudget(proportionsOf(analysis.weights))
    : stepsAtBits(USUAL_BITS, analysis);
  if (start.size === 0) return start;

  const groups = keepsProportions ? [] : groupsOf([...start.keys()]);
  const total = sum(analysis.files, ({ source }) => source.size ?? 0);
  const allCalls = groups.length + FIXED_CALLS + (maxError === undefined ? 0 : MOST_TRIALS);
  let calls = 0;
  const errorOf = async (steps: Steps) => {
    const model = await restoredFiles(await prepare(analysis, steps, preparing), signal);
    const error = await abortable(Promise.resolve(evaluate(model)), signal);
    if (typeof error !== 'number' || (steps.size === 0 && !Number.isFinite(error)))
      throw invalid(`evaluate must return a number, not ${shown(error)}`);
    calls++;
    options.onProgress?.({ done: Math.floor((total * calls) / allCalls), total });
    return Number.isNaN(error) ? Infinity : error; // A model that quantizing broke.
  };
  const measured = keepsProportions ? start : await measureProportions(groups, start, errorOf);
  if (!hasSize) return coarsestWithin(maxError ?? 0, measured, errorOf);
  const steps = withoutKept(keepsProportions ? start : await meetBudget(measured));
  const error = maxError === undefined ? 0 : await errorOf(steps);
  if (error <= (maxError ?? 0)) return steps;
  throw invalid(
    `at that size the error is ${error.toPrecision(3)}, which is above ${maxError}: allow a larger size or error`,
  );
}

/** Finds where the bits matter, in at most 109 calls of `evaluate`, and returns a plan for `compress`. */
export function tune(input: Source, options: TuneOptions<Uint8Array>): Promise<Plan>;
export function tune(input: Files<Source>, options: TuneOptions<Files<Uint8Array>>): Promise<Plan>;
export async function tune(
  input: Source | Files<Source>,
  options: TuneOptions<never>,
): Promise<Plan> {
  checkJobOptions(options);
  if (typeof options.evaluate !== 'function') throw invalid('evaluate must be a function');
  const hasSize = (options.bits ?? options.targetBytes) !== undefined;
  if (!hasSize && options.maxError === undefined)
    throw invalid('tune needs bits, targetBytes or maxError');
  if (hasSize) checkLossyOptions(options, ['bits', 'targetBytes']);
  if (options.maxError !== undefined) checkLossyOptions(options, ['maxError']);
  if (options.split !== undefined) checkInteger('split', options.split, SMALLEST_PART);
  const files = await read(inputsOf(input), options);
  try {
    const analysis = await startAnalysis(files, options);
    const evaluate = (model: Files<Uint8Array>) =>
      options.evaluate((isFiles(input) ? model : model['']) as never);
    return planOf(await findSteps(analysis, options, evaluate).finally(analysis.close), {
      as: options.as,
      calibrated: options.statistics !== undefined,
    });
  } finally {
    await closeFiles(files);
  }
}
