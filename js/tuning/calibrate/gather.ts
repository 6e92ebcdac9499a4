// Gathers what each weight meets, in as many passes over the episodes as the memory takes.

import { MIB, sum, utf8 } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Layer } from '../../formats/onnx/layers.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Episode } from '../run/episode.js';
import { graphsIn } from '../run/episode.js';
import type { Graphs } from '../run/graphs.js';
import type { GraphLayers } from '../run/layer-inputs.js';
import { inputsOfLayer, layersIn, watchLayers } from '../run/layer-inputs.js';
import type { RuntimeOptions } from '../run/runtime.js';
import type { GatheredInputs } from './gatherer.js';
import { bytesToGather, Gatherer } from './gatherer.js';
import type { StatisticsFile } from './statistics-file.js';

// Of the sums in one pass. Less takes more passes, each of which runs every episode.
const MOST_BYTES_IN_PASS = 512 * MIB;

/** Weights that meet the very same inputs, as a query, a key and a value do. */
interface Audience {
  weights: ModelTensor[];
  /** Those of the first weight. */
  layers: Layer[];
}

export interface Gathering {
  graphs: Map<string, GraphLayers>;
  passes: Audience[][];
}

const weightsOf = (graphs: Map<string, GraphLayers>) =>
  new Map([...graphs.values()].flatMap(({ weights }) => [...weights]));

/** An error can be fed back along only one axis, so that of a weight's first layer counts. */
function layersByWeight(graphs: Map<string, GraphLayers>): Map<ModelTensor, Layer[]> {
  const byWeight = new Map<ModelTensor, Layer[]>();
  for (const [layer, weight] of weightsOf(graphs))
    if (layer.outputAxis === (byWeight.get(weight)?.[0] ?? layer).outputAxis)
      append(byWeight, weight, layer);
  return byWeight;
}

export async function planGathering(
  model: Graphs,
  tensors: readonly ModelTensor[],
  episodes: readonly Episode[],
): Promise<Gathering> {
  const graphs = new Map<string, GraphLayers>();
  for (const path of graphsIn(episodes)) graphs.set(path, await layersIn(model, tensors, path));
  const audiences = new Map<string, Audience>();
  for (const [weight, all] of layersByWeight(graphs)) {
    const layers = all.filter(({ kind }) => kind !== 'table');
    if (layers.length === 0) continue;
    const isPlain = layers.every(({ kind }) => kind === 'product');
    const key = JSON.stringify(
      isPlain ? [weight.regions[0].file.path, layers.map(({ input }) => input)] : weight.name,
    );
    const audience = audiences.get(key) ?? { weights: [], layers };
    audience.weights.push(weight);
    audiences.set(key, audience);
  }
  const passes: Audience[][] = [[]];
  let room = MOST_BYTES_IN_PASS;
  for (const audience of audiences.values()) {
    const bytes = bytesToGather(inputsOfLayer(audience.layers[0]));
    if (bytes > room && room < MOST_BYTES_IN_PASS) {
      passes.push([]);
      room = MOST_BYTES_IN_PASS;
    }
    passes[passes.length - 1].push(audience);
    room -= bytes;
  }
  return { graphs, passes };
}

async function saveInputs(
  file: StatisticsFile,
  { weights: [first, ...others], layers }: Audience,
  gathered: GatheredInputs,
) {
  const { covariance, count, heldOut } = gathered;
  const inputs = inputsOfLayer(layers[0]);
  await file.add(first, covariance.length > inputs ? 'covariance_half' : 'covariance', covariance);
  await file.add(first, 'count', Float32Array.of(count), []);
  if (heldOut.length > 0)
    await file.add(first, 'held_out', heldOut, [heldOut.length / inputs, inputs]);
  for (const other of others) await file.add(other, 'inputs_of', utf8(first.name));
}

/** Returns the products that all episodes took, and how often each table's rows were looked up. */
export async function gather(
  model: Graphs,
  { graphs, passes }: Gathering,
  episodes: readonly Episode[],
  file: StatisticsFile,
  options: RuntimeOptions & { onEpisode(): void },
): Promise<{ products: number; lookups: Map<ModelTensor, Float32Array> }> {
  const byWeight = layersByWeight(graphs);
  const lookups = new Map<ModelTensor, Float32Array>();
  const tables = new Map<Layer, Float32Array>();
  for (const [weight, layers] of byWeight) {
    const { outputAxis } = layers[0];
    await file.add(weight, 'output_axis', Int32Array.of(outputAxis), []);
    for (const layer of layers.filter(({ kind }) => kind === 'table')) {
      lookups.set(weight, lookups.get(weight) ?? new Float32Array(weight.entry.shape[outputAxis]));
      tables.set(layer, lookups.get(weight) as Float32Array);
    }
  }

  let products = 0;
  for (const [pass, audiences] of passes.entries()) {
    const gatherers = new Map(
      audiences.map((audience) => [
        audience,
        new Gatherer(audience.weights[0].name, inputsOfLayer(audience.layers[0])),
      ]),
    );
    const audienceOf = new Map(
      audiences.flatMap((audience) => audience.layers.map((layer) => [layer, audience])),
    );
    const isWatched = (layer: Layer) => audienceOf.has(layer) || (pass === 0 && tables.has(layer));
    const watched = new Map(
      [...graphs].map(([path, { onnx, weights }]) => [
        path,
        {
          onnx,
          layers: [...weights.keys()].filter(isWatched),
        },
      ]),
    );
    await watchLayers(model, watched, episodes, options, (input, episode, run) => {
      const { number, isHeldOut, isShifted } = episode;
      const [audience, counts] = [audienceOf.get(input.layer), tables.get(input.layer)];
      if (audience) {
        gatherers.get(audience)?.add(input, number + run, isHeldOut);
        products += input.count * sum(audience.weights, ({ entry }) => sizeOfShape(entry.shape));
      } else if (counts && !isHeldOut && !isShifted) {
        for (const index of input.rows(0, 0)) counts[index < 0 ? index + counts.length : index]++;
      }
    });
    for (const [audience, gatherer] of gatherers) {
      gatherers.delete(audience);
      const gathered = gatherer.finish();
      if (gathered) await saveInputs(file, audience, gathered);
    }
  }
  return { products, lookups };
}
