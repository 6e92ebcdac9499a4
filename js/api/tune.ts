import { checkInteger, invalid, shown } from '../base/errors.js';
import { checkJobOptions, type Files, type JobOptions, type Source } from '../base/options.js';
import type { CompressOptions } from '../encoder/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { abortable } from '../io/platform.js';
import { runJob } from '../job/job.js';
import type { JobSettings } from '../job/types.js';
import { inputsOf, isFiles } from '../model/inputs.js';
import { checkInputs, type Inputs } from '../tuning/run/recording.js';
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
  ['runtime', 'samples', 'app'].some((name) => name in options) && !('evaluate' in options);

function checkTuneOptions(options: AnyOptions): void {
  checkJobOptions(options, TUNE_OPTIONS);
  const match = 'match' in options ? options.match : undefined;
  if (isRunning(options)) {
    checkInputs(options);
    checkGlobs(options.outputs);
  } else if (match !== undefined) throw invalid('match needs samples or app, in place of evaluate');
  else if (typeof options.evaluate !== 'function') throw invalid('evaluate must be a function');
  if ((options.bits ?? options.targetBytes ?? options.maxError ?? match) === undefined)
    throw invalid('tune needs bits, targetBytes or maxError, or match');
  if (options.split !== undefined) checkInteger('split', options.split, SMALLEST_PART);
}

function settingsOf(options: AnyOptions, takesFiles: boolean): JobSettings {
  if (isRunning(options)) {
    const { runtime, match } = options;
    return {
      ...options,
      sampling: { runtime, inputsFor: async () => options },
      skipsCalibration: true,
      rival: match === undefined ? undefined : { name: 'match', model: match },
    };
  }
  const evaluate = async (model: Files<Uint8Array>) => {
    const given = options.evaluate((takesFiles ? model : model['']) as never);
    const error = await abortable(Promise.resolve(given), options.signal);
    if (typeof error === 'number') return error;
    throw invalid(`evaluate must return a number, not ${shown(error)}`);
  };
  return { ...options, evaluate };
}

/** Finds where the bits matter, in at most 109 calls of `evaluate`, and returns a plan for `compress`. */
export function tune(input: Source, options: TuneOptions<Uint8Array>): Promise<Plan>;
export function tune(input: Files<Source>, options: TuneOptions<Files<Uint8Array>>): Promise<Plan>;
export function tune(input: Source | Files<Source>, options: RunningTuneOptions): Promise<Plan>;
export async function tune(input: Source | Files<Source>, options: AnyOptions): Promise<Plan> {
  checkTuneOptions(options);
  const nowhere = { write() {}, takeBack() {} };
  const { plan } = await runJob(
    { inputs: inputsOf(input) },
    nowhere,
    settingsOf(options, isFiles(input)),
  );
  return plan as Plan;
}
