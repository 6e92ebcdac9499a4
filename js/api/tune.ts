import { checkInteger, invalid, shown } from '../base/errors.js';
import {
  checkJobOptions,
  type Files,
  forSideInput,
  type JobOptions,
  type Source,
} from '../base/options.js';
import type { CompressOptions } from '../encoder/options.js';
import { checkLossyOptions } from '../encoder/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import { read } from '../encoder/read/read.js';
import type { OpenAnalysis } from '../encoder/start-analysis.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { abortable } from '../io/platform.js';
import { inputsOf, isFiles } from '../model/inputs.js';
import { closeFiles } from '../model/model-file.js';
import { keptReference } from '../tuning/judge/reference.js';
import { unseenAmong } from '../tuning/judge/trial.js';
import { Graphs, withGraphs } from '../tuning/run/graphs.js';
import { Player } from '../tuning/run/player.js';
import type { Inputs } from '../tuning/run/recording.js';
import { checkInputs, record } from '../tuning/run/recording.js';
import type { Aim } from '../tuning/search/find-plan.js';
import { findPlan } from '../tuning/search/find-plan.js';
import { aimFor } from '../tuning/search/goals.js';
import { checkGlobs } from './check.js';

export interface TuneSettings extends JobOptions {
  bits?: number;
  targetBytes?: number;
  /** Alone: the smallest file whose error stays within this. With a size, both must hold. */
  maxError?: number;
  keep?: string[];
  /** As for `compress`, which must then get them too. */
  statistics?: Source;
  as?: CompressOptions['as'];
  /** As for `compressFile`, if the plan is for that: parts take bytes too. */
  split?: number;
}

export interface TuneOptions<Model = Uint8Array | Files<Uint8Array>> extends TuneSettings {
  /** Gets the whole model, in the form it was given, and returns how wrong its outputs are: 0 is exact. */
  evaluate(model: Model): number | Promise<number>;
}

/** For an ONNX model, which we run ourselves. */
export type RunningTuneOptions = TuneSettings &
  Inputs & {
    /** In place of `maxError`: the result is no worse than this model. */
    match?: Source | Files<Source>;
    /** Globs of the outputs that count. Default: all. */
    outputs?: string[];
  };

type AnyOptions = TuneOptions<never> | RunningTuneOptions;

const TUNE_OPTIONS = [
  ...['bits', 'targetBytes', 'maxError', 'keep', 'statistics', 'as', 'split'],
  ...['evaluate', 'runtime', 'samples', 'app', 'match', 'outputs'],
];

const isRunning = (options: AnyOptions): options is RunningTuneOptions =>
  'runtime' in options && !('evaluate' in options);

function checkTuneOptions(options: AnyOptions): void {
  checkJobOptions(options, TUNE_OPTIONS);
  const match = 'match' in options ? options.match : undefined;
  if (isRunning(options)) {
    checkInputs(options);
    checkGlobs(options.outputs);
  } else if (match !== undefined)
    throw invalid('match needs runtime, and samples or app, in place of evaluate');
  else if (typeof options.evaluate !== 'function') throw invalid('evaluate must be a function');
  const hasSize = (options.bits ?? options.targetBytes) !== undefined;
  if (!hasSize && (options.maxError ?? match) === undefined)
    throw invalid('tune needs bits, targetBytes or maxError, or match');
  if (match !== undefined && options.maxError !== undefined)
    throw invalid('match and maxError exclude each other');
  if (hasSize) checkLossyOptions(options, ['bits', 'targetBytes']);
  else checkLossyOptions({ ...options, maxError: options.maxError ?? 0 }, ['maxError']);
  if (hasSize && options.maxError !== undefined) checkLossyOptions(options, ['maxError']);
  if (options.split !== undefined) checkInteger('split', options.split, SMALLEST_PART);
}

function aimOfEvaluate(options: TuneOptions<never>, takesFiles: boolean): Aim {
  async function errorOf(model: Files<Uint8Array>): Promise<number> {
    const error = await abortable(
      Promise.resolve(options.evaluate((takesFiles ? model : model['']) as never)),
      options.signal,
    );
    if (typeof error === 'number') return error;
    throw invalid(`evaluate must return a number, not ${shown(error)}`);
  }
  return { errorOf, limit: options.maxError };
}

/** Statistics that do not record their samples may have been fitted to all that are not held out. */
async function aimOfInputs(
  graphs: Graphs,
  analysis: OpenAnalysis,
  options: RunningTuneOptions,
): Promise<Aim> {
  const { runtime, signal, match, maxError, outputs } = options;
  const fitted = await analysis.fitted();
  const heldOut = options.statistics !== undefined && fitted.size === 0;
  const player = Player.of(graphs, { runtime, signal });
  const episodes = unseenAmong(record(graphs, player, options, forSideInput(options)), {
    fitted,
    heldOut,
  });
  const reference = {
    ...(await keptReference(graphs, episodes, { runtime, signal }).finally(() => player.release())),
    outputs,
  };
  if (match === undefined) return aimFor(reference, { maxError }, { runtime, signal });
  return withGraphs(match, options, (rival) => aimFor(reference, { rival }, { runtime, signal }));
}

/** Finds where the bits matter, in at most 109 calls of `evaluate`, and returns a plan for `compress`. */
export function tune(input: Source, options: TuneOptions<Uint8Array>): Promise<Plan>;
export function tune(input: Files<Source>, options: TuneOptions<Files<Uint8Array>>): Promise<Plan>;
export function tune(input: Source | Files<Source>, options: RunningTuneOptions): Promise<Plan>;
export async function tune(input: Source | Files<Source>, options: AnyOptions): Promise<Plan> {
  checkTuneOptions(options);
  const files = await read(inputsOf(input), options);
  try {
    return await findPlan(files, options, async (analysis) =>
      isRunning(options)
        ? {
            ...(await aimOfInputs(new Graphs(files), analysis, options)),
            keepsProportions: options.statistics !== undefined,
          }
        : aimOfEvaluate(options, isFiles(input)),
    );
  } finally {
    await closeFiles(files);
  }
}
