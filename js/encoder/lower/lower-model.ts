// From an ONNX model and its weights' bare codes to the model that computes with them.

import { groupBy } from '../../base/collections.js';
import type { Graph, OnnxModel, OnnxTensor } from '../../formats/onnx/graph.js';
import { attributeOf, opsetOf, subgraphsOf } from '../../formats/onnx/graph.js';
import { layersOf } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';
import { DTYPES, locate } from '../../formats/onnx/tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { QuantizedWeight } from '../quantize/quantized-weight.js';
import { GraphBuilder } from './graph-builder.js';
import { lowerGraph } from './lower-graph.js';
import type { Lowering, PackedWeight, WeightView } from './target.js';

// From this version on, an initializer need not be an input too.
const OLDEST_IR = 4;

export interface LoweredWeight {
  quantized: QuantizedWeight;
  /** The tensors of this graph that it stands for. */
  tensors: ModelTensor[];
  packed: PackedWeight;
  /** The file of external data that held the first of them. */
  location?: string;
}

function* storedIn({ nodes = [], initializers = [] }: Graph): Generator<OnnxTensor> {
  yield* initializers;
  for (const node of nodes) {
    const value = node.op === 'Constant' ? attributeOf(node, 'value')?.tensor : undefined;
    if (value) yield value;
    for (const inner of subgraphsOf(node)) yield* storedIn(inner);
  }
}

function* namesIn({
  nodes = [],
  initializers = [],
  inputs = [],
  values = [],
}: Graph): Generator<string> {
  for (const { name = '' } of [...initializers, ...inputs, ...values]) yield name;
  for (const node of nodes) {
    yield* node.outputs ?? [];
    for (const inner of subgraphsOf(node)) yield* namesIn(inner);
  }
}

/** From IR 4 on, such an input could be overridden, and a runtime would fuse nothing with it. */
function withoutStoredInputs(graph: Graph): Graph {
  const stored = new Set(graph.initializers?.map(({ name }) => name));
  return edited(graph, { inputs: graph.inputs?.filter(({ name }) => !stored.has(name)) });
}

type Find = (stored: OnnxTensor) => { tensor: ModelTensor; quantized: QuantizedWeight } | undefined;

function packWeights(graph: Graph, find: Find, lowering: Lowering) {
  const found = [...storedIn(graph)].flatMap((stored) => {
    const its = find(stored);
    return its?.quantized.bare ? { stored, bare: its.quantized.bare, ...its } : [];
  });
  const products = layersOf(graph).filter(({ kind }) => kind === 'product');
  const multiplied = new Set(products.map(({ weight }) => weight.tensor));
  // All blanks are views of one array that is never written, and so takes no memory.
  const blank = new Uint8Array(
    found.reduce((most, { tensor }) => Math.max(most, sizeOfShape(tensor.entry.shape)), 0),
  );

  const weights: LoweredWeight[] = [];
  const conversions = new Map<OnnxTensor, Omit<WeightView, 'dataType'>>();
  for (const [quantized, twins] of groupBy(found, (one) => one.quantized)) {
    const [{ stored, tensor, bare }] = twins;
    const { tensors, transposes } = quantized.weight;
    const dims = tensors[0].entry.shape;
    const isMultiplied = twins.some((twin) => multiplied.has(twin.stored));
    const dataType = DTYPES.indexOf(lowering.pack(bare.largestCode, isMultiplied));
    const codes = {
      name: tensor.name,
      dims,
      dataType,
      rawData: blank.subarray(0, sizeOfShape(dims)),
    };
    const packed = { codes, scales: bare, isMultiplied };
    weights.push({
      quantized,
      packed,
      tensors: twins.map((twin) => twin.tensor),
      location: locate(stored)?.spans[0].file,
    });
    for (const twin of twins)
      conversions.set(twin.stored, { weight: packed, isTransposed: transposes.has(twin.tensor) });
  }
  return { weights, conversions };
}

/** Undefined where none of its weights has bare codes. */
export function lowerModel(model: OnnxModel, find: Find, lowering: Lowering) {
  const { graph: given = {}, irVersion = 0, opsets = [] } = model;
  const graph = irVersion < OLDEST_IR ? withoutStoredInputs(given) : given;
  const { weights, conversions } = packWeights(graph, find, lowering);
  if (weights.length === 0) return undefined;

  const builder = new GraphBuilder(opsetOf(model), new Set(namesIn(graph)), lowering.prefix);
  for (const { packed } of weights) builder.addWeight(packed);
  const lowered = lowerGraph(graph, conversions, lowering, builder);
  const { nodes, initializers, domains } = builder.finish();
  const newDomains = domains.filter((name) => !opsets.some(({ domain }) => domain === name));
  return {
    model: edited(model, {
      irVersion: Math.max(OLDEST_IR, irVersion),
      opsets: [...opsets, ...newDomains.map((domain) => ({ domain, version: 1 }))],
      graph: edited(lowered, {
        nodes: [...nodes, ...(lowered.nodes ?? [])],
        initializers: [...(lowered.initializers ?? []), ...initializers],
      }),
    }),
    weights: weights.map((weight) => ({ ...weight, vectors: builder.namesOf(weight.packed) })),
  };
}
