import { invalid } from '../base/errors.js';
import type { Files, JobOptions, Source } from '../base/options.js';
import { checkJobOptions } from '../base/options.js';
import { checkCandidate } from '../tuning/judge/check-candidate.js';
import type { CheckResult } from '../tuning/judge/check-result.js';
import { withGraphs } from '../tuning/run/graphs.js';
import type { Inputs } from '../tuning/run/recording.js';
import { checkInputs } from '../tuning/run/recording.js';

export interface Judging {
  /** Runs only those of the samples that `calibrate` holds out. */
  heldOut?: boolean;
  /** Globs of the outputs that count. Default: all. */
  outputs?: string[];
}

export function checkGlobs(outputs: unknown): void {
  if (
    outputs !== undefined &&
    !(
      Array.isArray(outputs) &&
      outputs.length > 0 &&
      outputs.every((glob) => typeof glob === 'string')
    )
  )
    throw invalid('outputs must be an array of one or more strings');
}

/** Runs two ONNX models on samples or in an app, and compares each output. Either may be a .tpz. */
export async function check(
  original: Source | Files<Source>,
  candidate: Source | Files<Source>,
  options: JobOptions & Inputs & Judging,
): Promise<CheckResult> {
  checkJobOptions(options, ['runtime', 'samples', 'app', 'heldOut', 'outputs']);
  checkInputs(options);
  checkGlobs(options.outputs);
  const settings = { ...options, fitted: options.heldOut ? ('not held out' as const) : undefined };
  const { result } = await withGraphs(original, options, (ours) =>
    withGraphs(candidate, options, (theirs) => checkCandidate(ours, theirs, options, settings)),
  );
  return result;
}
