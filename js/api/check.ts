import { checkJobOptions, type Files, type Source } from '../base/options.js';
import type { SampleOptions } from '../tuning/calibration.js';
import { inputsOfGraph } from '../tuning/feeds.js';
import { type CheckResult, judge } from '../tuning/judge.js';
import { loadModel } from '../tuning/loaded-model.js';
import { checkRuntime } from '../tuning/runtime.js';
import { onlyHeldOut, runsOf } from '../tuning/samples.js';

export interface CheckOptions extends SampleOptions {
  /** Runs only those of the samples that `calibrate` holds out. */
  heldOut?: boolean;
}

/** Runs two ONNX models on samples, and compares each output. Either may be a .tpz. */
export async function check(
  original: Source | Files<Source>,
  candidate: Source | Files<Source>,
  options: CheckOptions,
): Promise<CheckResult> {
  checkJobOptions(options);
  checkRuntime(options.runtime);
  const reference = await loadModel(original, options);
  const runs = runsOf(options.samples, inputsOfGraph(reference.graph), options);
  return judge(
    reference,
    await loadModel(candidate, options),
    options.heldOut ? onlyHeldOut(runs) : runs,
    options,
  );
}
