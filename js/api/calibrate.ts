import { concat } from '../base/bytes.js';
import type { Files, JobOptions, Source } from '../base/options.js';
import { checkJobOptions } from '../base/options.js';
import { Evidence } from '../job/evidence.js';
import { withGraphs } from '../tuning/run/graphs.js';
import { checkInputs, type Inputs } from '../tuning/run/recording.js';

/** Runs an ONNX model on samples, or in an app. The result, a safetensors file, is the `statistics` for `compress`. */
export async function calibrate(
  model: Source | Files<Source>,
  options: JobOptions & Inputs,
): Promise<Uint8Array<ArrayBuffer>> {
  checkJobOptions(options, ['runtime', 'samples', 'app']);
  checkInputs(options);
  const sampling = { runtime: options.runtime, inputsFor: async () => options };
  const statistics = await withGraphs(model, options, async (graphs) => {
    const evidence = await Evidence.record(graphs, sampling, { ...options, onProgress: undefined });
    return evidence.calibrate(options);
  });
  return concat([await statistics.read(0, statistics.size)]);
}
