import { concat } from '../base/bytes.js';
import type { Files, JobOptions, Source } from '../base/options.js';
import { checkJobOptions } from '../base/options.js';
import { calibrateOn, recordAll } from '../tuning/calibrate/calibration.js';
import { withGraphs } from '../tuning/run/graphs.js';
import type { Inputs } from '../tuning/run/recording.js';
import { checkInputs } from '../tuning/run/recording.js';
import type { Samples } from '../tuning/run/samples.js';

export interface SampleOptions extends JobOptions {
  /** The module of onnxruntime-web or onnxruntime-node. */
  runtime: object;
  samples: Samples;
}

/** Runs an ONNX model on samples, or in an app. The result, a safetensors file, is the `statistics` for `compress`. */
export async function calibrate(
  model: Source | Files<Source>,
  options: JobOptions & Inputs,
): Promise<Uint8Array<ArrayBuffer>> {
  checkJobOptions(options, ['runtime', 'samples', 'app']);
  checkInputs(options);
  const statistics = await withGraphs(model, options, async (graphs) =>
    calibrateOn(graphs, await recordAll(graphs, options, options), options.runtime, options),
  );
  return concat([await statistics.read(0, statistics.size)]);
}
