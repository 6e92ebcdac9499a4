import { invalid } from '../base/errors.js';
import type { Files } from '../base/options.js';
import { inputsOfGraph } from '../tuning/feeds.js';
import { judge, worstErrorIn } from '../tuning/judge.js';
import { loadModel } from '../tuning/loaded-model.js';
import { checkRuntime, type Values } from '../tuning/runtime.js';
import { runsOf, type Samples } from '../tuning/samples.js';

type Model = Uint8Array | Files<Uint8Array>;

/**
 * An `evaluate` for `tune`: the relative error of a model's worst output on `samples`. `runtime` is
 * the module of onnxruntime-web or onnxruntime-node.
 */
export async function onnxEvaluator(
  runtime: object,
  original: Model,
  samples: Samples,
): Promise<(model: Model) => Promise<number>> {
  checkRuntime(runtime);
  if (Object(original) !== original) throw invalid('the model must be bytes, or an object of them');
  const reference = await loadModel(original, {});
  const runs: Values[] = [];
  for await (const feeds of runsOf(samples, inputsOfGraph(reference.graph), {}))
    runs.push(structuredClone(feeds));
  return async (model) =>
    worstErrorIn(await judge(reference, await loadModel(model, {}), runs, { runtime }));
}
