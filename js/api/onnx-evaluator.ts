import { invalid } from '../base/errors.js';
import type { Files } from '../base/options.js';
import { isFiles } from '../model/inputs.js';
import { keptReference } from '../tuning/judge/reference.js';
import { Graphs } from '../tuning/run/graphs.js';
import { Player } from '../tuning/run/player.js';
import { record } from '../tuning/run/recording.js';
import { checkRuntime } from '../tuning/run/runtime.js';
import type { Samples } from '../tuning/run/samples.js';
import { aimFor } from '../tuning/search/goals.js';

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
  // In memory, so there is nothing to close.
  const graphs = await Graphs.open(original, {});
  const episodes = record(graphs, Player.of(graphs, { runtime }), { runtime, samples }, {});
  const reference = await keptReference(graphs, episodes, { runtime }, Infinity);
  const { errorOf } = await aimFor(reference, {}, { runtime });
  return (model) =>
    errorOf(isFiles(model) ? (model as Files<Uint8Array>) : { '': model as Uint8Array });
}
