import { concat, sum } from '../base/bytes.js';
import { checkInteger, invalid, shown } from '../base/errors.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import { type Analysis, analyse } from '../encoder/analyse/analyse.js';
import { frameBytesFor } from '../encoder/cut.js';
import { checkLossyOptions } from '../encoder/options.js';
import { settle } from '../encoder/passes.js';
import { BudgetSearch } from '../encoder/plan/budget.js';
import { recipeOf, withoutKept } from '../encoder/plan/recipe.js';
import { type Plan, planOf } from '../encoder/plan/saved-plan.js';
import { defaultShares } from '../encoder/plan/shares.js';
import { worthwhile } from '../encoder/plan/sizes.js';
import { fromOctaves, rangeOf, type Steps, scaled } from '../encoder/plan/steps.js';
import { read } from '../encoder/read.js';
import { restoredFrames } from '../encoder/restore.js';
import { rewrite } from '../encoder/rewrite/rewrite.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { finalFiles, write } from '../encoder/write/write.js';
import { abortable } from '../io/platform.js';
import { inputsOf, isFiles } from '../model/inputs.js';
import { closeFiles } from '../model/model-file.js';
import { groupsOf, measureShares } from '../tuning/sensitivity.js';

export interface TuneOptions<Model = Uint8Array | Files<Uint8Array>> extends JobOptions {
  /** Gets the whole model, in the form it was given, and returns how wrong its outputs are: 0 is exact. */
  evaluate(model: Model): number | Promise<number>;
  bits?: number;
  targetBytes?: number;
  /** Or: the smallest file for which `evaluate` stays within this. */
  maxError?: number;
  keep?: string[];
  /** As for `compressFile`, if the plan is for that: parts take bytes too. */
  split?: number;
}

const FIXED_CALLS = 3;
const HALVINGS = 10;
// Where sensitivities are measured if there is no size to go by.
const USUAL_BITS = 6;

async function restoredFiles(
  analysis: Analysis,
  steps: Steps,
  { split, signal }: TuneOptions<never>,
): Promise<Files<Uint8Array>> {
  const cutting = { ...recipeOf(analysis, steps), frameBytes: frameBytesFor(split) };
  const entries: [string, Uint8Array][] = [];
  for (const file of await finalFiles(analysis.files, cutting, signal)) {
    const frames: Uint8Array[] = [];
    for await (const { bytes } of restoredFrames(file, cutting, signal)) frames.push(bytes);
    entries.push([file.path, concat(frames)]);
  }
  return Object.fromEntries(entries);
}

async function coarsestWithin(
  maxError: number,
  shares: Steps,
  errorOf: (steps: Steps) => Promise<number>,
): Promise<Steps> {
  let [fine, coarse] = rangeOf(shares);
  let best: Steps = new Map();
  for (let i = 0; i < HALVINGS; i++) {
    const middle = (fine + coarse) / 2;
    const steps = worthwhile(scaled(shares, fromOctaves(middle)));
    if ((await errorOf(steps)) <= maxError) [fine, best] = [middle, steps];
    else coarse = middle;
  }
  return best;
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
  if (!checkLossyOptions(options, ['bits', 'targetBytes', 'maxError']))
    throw invalid('tune needs bits, targetBytes or maxError');
  const { maxError, signal } = options;
  if (options.split !== undefined) checkInteger('split', options.split, SMALLEST_PART);
  const files = await read(inputsOf(input), options);
  try {
    const quiet = { ...options, advance() {} };
    const analysis = await analyse(await rewrite(files), quiet);
    const meetBudget = (shares: Steps) =>
      settle(new BudgetSearch(analysis, shares, options), (steps) =>
        write(analysis.files, recipeOf(analysis, steps), quiet),
      );
    const shares = defaultShares(analysis.weights);
    const start =
      maxError === undefined
        ? await meetBudget(shares)
        : new BudgetSearch(analysis, shares, { bits: USUAL_BITS }).steps;
    const groups = groupsOf([...start.keys()]);
    const total = sum(files, ({ source }) => source.size ?? 0);
    const allCalls = groups.length + FIXED_CALLS + (maxError === undefined ? 0 : HALVINGS);
    let calls = 0;
    const errorOf = async (steps: Steps) => {
      const model = await restoredFiles(analysis, steps, options);
      const error = await abortable(
        Promise.resolve(options.evaluate((isFiles(input) ? model : model['']) as never)),
        signal,
      );
      if (typeof error !== 'number' || (steps.size === 0 && !Number.isFinite(error)))
        throw invalid(`evaluate must return a number, not ${shown(error)}`);
      options.onProgress?.({ done: Math.floor((total * ++calls) / allCalls), total });
      return Number.isNaN(error) ? Infinity : error; // A model that quantizing broke.
    };
    if (start.size === 0) return planOf(start);
    const measured = await measureShares(groups, start, errorOf);
    return planOf(
      maxError === undefined
        ? withoutKept(await meetBudget(measured))
        : await coarsestWithin(maxError, measured, errorOf),
    );
  } finally {
    await closeFiles(files);
  }
}
