// Runs a model, and shows what its layers get.

import { FEWEST_VALUES } from '../../encoder/analyse/reasons.js';
import { gatherPatches, type Window } from '../../engine/statistics.js';
import type { OnnxModel } from '../../formats/onnx/graph.js';
import { attributeOf } from '../../formats/onnx/graph.js';
import { type Layer, layersOf } from '../../formats/onnx/layers.js';
import { OnnxFiles } from '../../model/onnx-files.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Exposed } from './expose.js';
import { exposeLayers } from './expose.js';
import { filesToRun, type Graphs } from './graphs.js';
import { Player } from './player.js';
import type { Episode } from './recording.js';
import { openSession, type RuntimeOptions } from './runtime.js';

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
      gatherPatches(values, channels, windows, Math.min(most, count), seed * most),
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
export async function watchLayers(
  graphs: Graphs,
  watched: ReadonlyMap<string, { onnx: OnnxModel; layers: Layer[]; peaksOf?: Layer[] }>,
  episodes: readonly Episode[],
  options: RuntimeOptions & { onEpisode?(): void; onPeak?(layer: Layer, peak: number): void },
  visit: (input: LayerInput, episode: Episode, run: number) => void,
): Promise<void> {
  const exposedIn = new Map<string, Exposed>();
  const player = new Player(async (path) => {
    const loaded = await graphs.load(path);
    const { onnx = loaded.onnx, layers = [], peaksOf = [] } = watched.get(path) ?? {};
    const { graph, exposed } = exposeLayers(onnx.graph ?? {}, { inputsOf: layers, peaksOf });
    exposedIn.set(path, exposed);
    return {
      session: await openSession(await filesToRun({ ...loaded, onnx }, graph), options),
      inputs: loaded.inputs,
      extras: [...exposed.keys()],
    };
  });
  try {
    for (const episode of episodes) {
      let run = 0;
      for await (const { outputs } of player.play(episode)) {
        for (const [name, { layers, isPeak }] of exposedIn.get(episode.runs[run].graph) ?? []) {
          if (sizeOfShape(outputs[name].dims) === 0) continue;
          if (isPeak) options.onPeak?.(layers[0], (outputs[name].data as Float32Array)[0]);
          else for (const layer of layers) visit(layerInputOf(layer, outputs[name]), episode, run);
        }
        run++;
      }
      options.onEpisode?.();
    }
  } finally {
    await player.release();
  }
}
