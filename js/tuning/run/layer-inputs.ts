// Runs a model, and shows what its layers get.

import { groupBy } from '../../base/collections.js';
import { FEWEST_VALUES } from '../../encoder/analyse/reasons.js';
import { finiteRows, gatherPatches, type Window } from '../../engine/statistics.js';
import type { Graph, OnnxModel } from '../../formats/onnx/graph.js';
import { attributeOf } from '../../formats/onnx/graph.js';
import { type Layer, layersOf } from '../../formats/onnx/layers.js';
import { OnnxFiles } from '../../model/onnx-files.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Episode } from './episode.js';
import type { Graphs } from './graphs.js';
import { type Watching, watchValues } from './watch.js';

/** What one layer got in one run. */
export interface LayerInput {
  layer: Layer;
  /** Tokens, positions or indices. */
  count: number;
  /** Up to so many rows of inputs, from all over. For a table, all indices. */
  rows(most: number, seed: number): Float32Array;
}

export const inputsOfLayer = ({
  weight: {
    tensor: { dims = [] },
  },
  outputAxis,
}: Layer) => sizeOfShape(dims) / dims[outputAxis];

const ONE_PIXEL: Window = { size: 1, taps: 1, stride: 1, dilation: 1, padBefore: 0, padAfter: 0 };

/** One axis counts as two, with a height of 1. */
function windowsOf({ node, weight }: Layer, dims: readonly number[]): Window[] {
  const kernel = weight.tensor.dims?.slice(2) ?? [];
  const list = (name: string) => attributeOf(node, name)?.integers ?? [];
  const isSame = attributeOf(node, 'auto_pad')?.text?.startsWith('SAME');
  const windows = kernel.map((taps, axis) => {
    const dilation = list('dilations')[axis] ?? 1;
    const reach = (taps - 1) * dilation;
    const [padBefore = 0, padAfter = 0] = isSame
      ? [reach >> 1, (reach + 1) >> 1]
      : [axis, axis + kernel.length].map((i) => list('pads')[i]);
    return {
      size: dims[2 + axis],
      taps,
      stride: list('strides')[axis] ?? 1,
      dilation,
      padBefore,
      padAfter,
    };
  });
  return [ONE_PIXEL, ...windows].slice(-2);
}

const placesOf = ({ size, taps, stride, dilation, padBefore, padAfter }: Window) =>
  Math.max(0, Math.floor((size + padBefore + padAfter - (taps - 1) * dilation - 1) / stride) + 1);

function layerInputOf(layer: Layer, { data, dims }: ForeignTensor): LayerInput {
  const values = data as Float32Array;
  if (layer.kind === 'table') return { layer, count: values.length, rows: () => values };
  // A product's row is what a kernel of one tap sees of an image of one pixel.
  const isProduct = layer.kind === 'product';
  const channels = isProduct ? inputsOfLayer(layer) : (layer.weight.tensor.dims?.[1] ?? 1);
  const windows = isProduct ? [ONE_PIXEL, ONE_PIXEL] : windowsOf(layer, dims);
  const images = values.length / (channels * windows[0].size * windows[1].size);
  const count = images * placesOf(windows[0]) * placesOf(windows[1]);
  return {
    layer,
    count,
    rows: (most, seed) =>
      // Padding may hold NaN that never reaches an output. Any that does is refused there.
      finiteRows(
        gatherPatches(values, channels, windows, Math.min(most, count), seed * most),
        inputsOfLayer(layer),
      ),
  };
}

/** A graph's layers, with the tensors that are their weights. */
export async function layersIn(graphs: Graphs, tensors: readonly ModelTensor[], path: string) {
  const { onnx } = await graphs.outline(path);
  const [[, file]] = graphs.filesOf(path);
  const onnxFiles = new OnnxFiles(graphs.files, tensors);
  const weights = new Map<Layer, ModelTensor>();
  for (const layer of layersOf(onnx.graph ?? {})) {
    const weight = onnxFiles.tensorFor(file, layer.weight.tensor);
    if (weight && sizeOfShape(weight.entry.shape) >= FEWEST_VALUES) weights.set(layer, weight);
  }
  return { onnx, weights };
}

export type GraphLayers = Awaited<ReturnType<typeof layersIn>>;

/** Plays the episodes. `visit` gets what each of the watched layers got, in each run. */
export function watchLayers(
  graphs: Graphs,
  watched: ReadonlyMap<string, { onnx: OnnxModel; layers: Layer[] }>,
  episodes: readonly Episode[],
  options: Watching,
  visit: (input: LayerInput, episode: Episode, run: number) => void,
): Promise<void> {
  const exposing = [...watched].map(([path, { onnx, layers }]) => {
    const byNode = new Map(layers.map((layer) => [layer.node, layer]));
    const valuesOf = ({ nodes = [] }: Graph) =>
      groupBy(
        nodes.flatMap((node) => byNode.get(node) ?? []),
        ({ input }) => input,
      );
    return [path, { onnx, valuesOf }] as const;
  });
  return watchValues(
    graphs,
    new Map(exposing),
    episodes,
    options,
    (layers: Layer[], value, episode, run) => {
      for (const layer of layers) visit(layerInputOf(layer, value), episode, run);
    },
  );
}
