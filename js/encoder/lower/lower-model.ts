// From an ONNX model and its weights' integer weights to the model that computes with them.

import { groupBy } from '../../base/collections.js';
import type { Graph, OnnxModel, OnnxTensor } from '../../formats/onnx/graph.js';
import { IR_WITH_DEFAULTS, opsetOf } from '../../formats/onnx/graph.js';
import { layersOf } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';
import { DTYPES, locate } from '../../formats/onnx/tensor.js';
import { storedIn } from '../../formats/onnx/walk.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { subjectOf } from '../analyse/treatments.js';
import type { QuantizedWeight } from '../quantize/quantized-weight.js';
import { GraphBuilder } from './graph-builder.js';
import { lowerGraph } from './lower-graph.js';
import { Names } from './names.js';
import type { Lowering, PackedWeight, WeightView } from './target.js';

export interface LoweredWeight {
  quantized: QuantizedWeight;
  /** The tensors of this graph that it stands for. */
  tensors: ModelTensor[];
  packed: PackedWeight;
  /** The file of external data that held the first of them. */
  location?: string;
}

/** The new initializers are no inputs, which older versions forbid. There, no caller could override one. */
export function withCurrentIr(model: OnnxModel): OnnxModel {
  const { graph = {}, irVersion = 0 } = model;
  if (irVersion >= IR_WITH_DEFAULTS) return model;
  const stored = new Set(graph.initializers?.map(({ name }) => name));
  const inputs = graph.inputs?.filter(({ name }) => !stored.has(name));
  return edited(model, { irVersion: IR_WITH_DEFAULTS, graph: edited(graph, { inputs }) });
}

type Find = (stored: OnnxTensor) => { tensor: ModelTensor; quantized: QuantizedWeight } | undefined;

function packWeights(graph: Graph, find: Find, lowering: Lowering) {
  const found = [...storedIn(graph)].flatMap((stored) => {
    const its = find(stored);
    return its?.quantized.integers ? { stored, integers: its.quantized.integers, ...its } : [];
  });
  const products = layersOf(graph).filter(({ kind }) => kind === 'product');
  const multiplied = new Set(products.map(({ weight }) => weight.tensor));
  // All blanks are views of one array that is never written, and so takes no memory.
  // Padding less than doubles a row.
  const blank = new Uint8Array(
    2 * found.reduce((most, { tensor }) => Math.max(most, sizeOfShape(tensor.entry.shape)), 0),
  );

  const weights: LoweredWeight[] = [];
  const conversions = new Map<OnnxTensor, Omit<WeightView, 'dataType'>>();
  for (const [quantized, twins] of groupBy(found, (one) => one.quantized)) {
    const [{ stored, tensor, integers }] = twins;
    const { tensors, transposes, isTurned = false } = quantized.weight;
    const { shape } = subjectOf(quantized.weight).entry;
    const stack = isTurned ? tensors[0].entry.shape.at(-3) : undefined;
    const isMultiplied = twins.some((twin) => multiplied.has(twin.stored));
    const { dtype, dims } = lowering.pack(integers, shape, isMultiplied);
    const dataType = DTYPES.indexOf(dtype);
    const codes = {
      name: tensor.name,
      dims,
      dataType,
      rawData: blank.subarray(0, sizeOfShape(dims)),
    };
    const packed = { codes, scales: integers, shape, stack, isMultiplied };
    weights.push({
      quantized,
      packed,
      tensors: twins.map((twin) => twin.tensor),
      location: locate(stored)?.spans[0].file,
    });
    for (const twin of twins)
      conversions.set(twin.stored, {
        weight: packed,
        isTransposed: transposes.has(twin.tensor) !== isTurned,
      });
  }
  return { weights, conversions };
}

/** The same model, where none of its weights has integer weights. */
export function lowerModel(model: OnnxModel, find: Find, lowering: Lowering) {
  const { graph = {}, opsets = [] } = model;
  const { weights, conversions } = packWeights(graph, find, lowering);
  if (weights.length === 0) return { model, weights: [], replaced: [] };

  const builder = new GraphBuilder(opsetOf(model), new Names(graph, lowering.prefix));
  for (const { packed } of weights) builder.addWeight(packed);
  const lowered = lowerGraph(graph, conversions, lowering, builder);
  const { nodes, initializers, domains } = builder.finish();
  const newDomains = domains.filter((name) => !opsets.some(({ domain }) => domain === name));
  return {
    model: edited(model, {
      opsets: [...opsets, ...newDomains.map((domain) => ({ domain, version: 1 }))],
      graph: edited(lowered, {
        nodes: [...nodes, ...(lowered.nodes ?? [])],
        initializers: [...(lowered.initializers ?? []), ...initializers],
      }),
    }),
    replaced: builder.replaced,
    weights: weights.map((weight) => ({
      ...weight,
      vectors: builder.namesOf(weight.packed),
      expandedFor: builder.expandedFor.get(weight.packed),
    })),
  };
}
