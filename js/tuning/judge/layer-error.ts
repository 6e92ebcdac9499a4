// For outputs whose length changes with the weights, which can't be compared value by value.

import { sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import { matchTensors } from '../../encoder/base/likeness.js';
import type { Comparable } from '../../encoder/base/values.js';
import { comparablesOf } from '../../encoder/base/values.js';
import { energyOfOutputs } from '../../engine/statistics.js';
import type { OnnxModel } from '../../formats/onnx/graph.js';
import type { Layer } from '../../formats/onnx/layers.js';
import { tensorsOf } from '../../model/tensors.js';
import type { Episode } from '../run/episode.js';
import { graphsIn } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import { inputsOfLayer, layersIn, watchLayers } from '../run/layer-inputs.js';
import type { RuntimeOptions } from '../run/runtime.js';

// The layers' errors differ little from row to row.
export const EPISODES_FOR_LAYERS = 4;
const ROWS_PER_RUN = 32;

const comparablesIn = (graphs: Graphs, path: string) =>
  graphs.filesOf(path).flatMap(([, { regions, source }]) => comparablesOf(regions, source));

/** The root mean square of the layers' relative errors on the original's inputs. Infinity if the candidate lacks most of their weights. */
export async function errorOfLayers(
  original: Graphs,
  candidate: Graphs,
  episodes: Episode[],
  options: RuntimeOptions,
): Promise<number> {
  const tensors = tensorsOf(original.files);
  const watched = new Map<string, { onnx: OnnxModel; layers: Layer[] }>();
  const versions = new Map<Layer, [Comparable, Comparable | undefined]>();
  for (const path of graphsIn(episodes)) {
    const { onnx, weights } = await layersIn(original, tensors, path);
    watched.set(path, { onnx, layers: [...weights.keys()].filter(({ kind }) => kind !== 'table') });
    const ours = comparablesIn(original, path);
    const matches = await matchTensors(ours, comparablesIn(candidate, path), options.signal);
    const byRegion = new Map(ours.map((one) => [one.region, one]));
    for (const [layer, { regions }] of weights) {
      const own = byRegion.get(regions[0].region) as Comparable;
      versions.set(layer, [own, matches.get(own)]);
    }
  }
  const seen = new Map<Layer, Float32Array[]>();
  await watchLayers(original, watched, episodes, options, ({ layer, rows }) =>
    append(seen, layer, rows(ROWS_PER_RUN, 0)),
  );

  const errors: number[] = [];
  for (const [layer, inputs] of seen) {
    const [before, after] = versions.get(layer) ?? [];
    const [values, others] = [await before?.read(0, Infinity), await after?.read(0, Infinity)];
    if (!before || !values || !others) continue;
    const outputsAreColumns = layer.outputAxis > 0;
    const matrix = {
      values,
      outputsAreColumns,
      columns: outputsAreColumns ? before.shape[1] : inputsOfLayer(layer),
    };
    const noise = sum(inputs, (rows) => energyOfOutputs(rows, matrix, others));
    errors.push(noise && noise / sum(inputs, (rows) => energyOfOutputs(rows, matrix)));
  }
  const error = Math.sqrt(sum(errors, Number) / errors.length);
  return 2 * errors.length <= seen.size || Number.isNaN(error) ? Infinity : error;
}
