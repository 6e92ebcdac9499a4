import { frameBytesFor } from './container/writer.js';
import { openForEncoding } from './encode-model.js';
import { invalid } from './errors.js';
import { concat, sum } from './io/bytes.js';
import { abortable } from './io/platform.js';
import { fromOctaves, guessOctaves, meetBudget, rangeOf } from './lossy/budget.js';
import { checkLossyOptions } from './lossy/choose-steps.js';
import { defaultShares } from './lossy/default-shares.js';
import { Passes } from './lossy/passes.js';
import { type Plan, planOf } from './lossy/plan.js';
import { groupsOf, measureShares } from './lossy/sensitivity.js';
import { Quantizer, type Steps, scaled } from './lossy/steps.js';
import { findWeights } from './lossy/weights.js';
import { inputsOf, isFiles } from './model/inputs.js';
import { closeFiles, type ModelFile } from './model/model-file.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from './options.js';

export interface TuneOptions<Model = Uint8Array | Files<Uint8Array>> extends JobOptions {
  /** Gets the whole model, in the form it was given, and returns how wrong its outputs are: 0 is exact. */
  evaluate(model: Model): number | Promise<number>;
  bits?: number;
  targetBytes?: number;
  /** Or: the smallest file for which `evaluate` stays within this. */
  maxError?: number;
  keep?: string[];
}

const FIXED_CALLS = 3;
const HALVINGS = 10;
// Where sensitivities are measured if there is no size to go by.
const USUAL_BITS = 6;

async function restoredFiles(
  files: ModelFile[],
  steps: Steps,
  signal?: AbortSignal,
): Promise<Files<Uint8Array>> {
  const quantizer = new Quantizer(steps, frameBytesFor(), signal);
  const entries: [string, Uint8Array][] = [];
  for (const file of files) {
    const { source } = await quantizer.withChecksums(file);
    const whole = concat([await source.read(0, source.size ?? 0)]);
    for (const region of file.regions)
      for await (const { offset, bytes } of quantizer.restore(file, region))
        whole.set(bytes, offset);
    entries.push([file.path, whole]);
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
    const steps = scaled(shares, fromOctaves(middle));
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
  const files = await openForEncoding(inputsOf(input), options);
  try {
    const weights = await findWeights(files, options.keep);
    const passes = new Passes(files, { ...options, onProgress: undefined });
    const shares = defaultShares(weights);
    const start =
      maxError === undefined
        ? await meetBudget(passes, shares, options)
        : (await passes.trial(scaled(shares, fromOctaves(guessOctaves(shares, USUAL_BITS))))).steps;
    const groups = groupsOf([...start.keys()]);
    const total = sum(files, ({ source }) => source.size ?? 0);
    const allCalls = groups.length + FIXED_CALLS + (maxError === undefined ? 0 : HALVINGS);
    let calls = 0;
    const errorOf = async (steps: Steps) => {
      const model = await restoredFiles(files, steps, signal);
      const error = await abortable(
        Promise.resolve(options.evaluate((isFiles(input) ? model : model['']) as never)),
        signal,
      );
      if (typeof error !== 'number' || (steps.size === 0 && !Number.isFinite(error)))
        throw invalid(`evaluate must return a number, not ${String(error)}`);
      options.onProgress?.({ done: Math.floor((total * ++calls) / allCalls), total });
      return Number.isNaN(error) ? Infinity : error; // A model that quantizing broke.
    };
    if (start.size === 0) return planOf(start);
    const measured = await measureShares(groups, start, errorOf);
    return planOf(
      maxError === undefined
        ? await meetBudget(passes, measured, options)
        : await coarsestWithin(maxError, measured, errorOf),
    );
  } finally {
    await closeFiles(files);
  }
}
