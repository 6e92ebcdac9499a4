import { checkJobOptions, type Files, type Source } from '../base/options.js';
import { calibrateLoaded, type SampleOptions } from '../tuning/calibration.js';
import { loadModel } from '../tuning/loaded-model.js';
import { checkRuntime } from '../tuning/runtime.js';

/** Runs an ONNX model on samples. The result, a safetensors file, is the `statistics` for `compress`. */
export async function calibrate(
  model: Source | Files<Source>,
  options: SampleOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  checkJobOptions(options);
  checkRuntime(options.runtime);
  return (await calibrateLoaded(await loadModel(model, options), options)).statistics;
}
