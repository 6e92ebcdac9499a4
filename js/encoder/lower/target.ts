// What a model restores to.

import type { Node, OnnxModel, OnnxTensor } from '../../formats/onnx/graph.js';
import type { Layer } from '../../formats/onnx/layers.js';
import type { ModelFile } from '../../model/model-file.js';
import type { Scales } from '../../model/scales.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Constraints } from '../analyse/constraints.js';
import type { Ranges } from '../analyse/ranges.js';
import type { IntegerWeights } from '../quantize/integer-weights.js';
import type { GraphBuilder } from './graph-builder.js';
import type { NodeList } from './node-list.js';

/** A weight in the new graph. */
export interface PackedWeight {
  /** Blank: the frames fill it. */
  codes: OnnxTensor & { name: string; dims: number[] };
  scales: Scales;
  /** Of the matrix or the kernel that the codes stand for. */
  shape: number[];
  /** Set where that matrix holds the rows of so many, one after the other's. */
  stack?: number;
  /** Set where a layer multiplies by it. */
  isMultiplied: boolean;
}

/** A value of the old graph that showed such a weight. */
export interface WeightView {
  weight: PackedWeight;
  isTransposed: boolean;
  /** ONNX's number for the type that the value had. */
  dataType: number;
}

export interface Replacement {
  node: Node;
  weight: PackedWeight;
  values: string[];
}

/** A node of the old graph, and where its replacement goes. */
export interface Site {
  node: Node;
  layer?: Layer;
  /** Undefined for an input that is no packed weight. */
  viewAt(input: number): WeightView | undefined;
  /** The value that stands for an input in the new graph. */
  valueAt(input: number): string;
  list: NodeList;
  graph: GraphBuilder;
}

export interface Operator {
  /** The weight that it would compute with, if the node is one for it. */
  match(site: Site): WeightView | undefined;
  /** Returns the value that replaces the node's result, or the inputs with which the node stays. */
  lower(site: Site, view: WeightView): string | { inputs: string[] };
}

/** How integer weights enter an ONNX graph. */
export interface Lowering {
  /** In front of the names of new values. */
  prefix: string;
  /** The tensor that holds a weight's codes. */
  pack(
    integers: IntegerWeights,
    shape: number[],
    isMultiplied: boolean,
  ): { dtype: 'int8' | 'uint8'; dims: number[] };
  /** The first that matches a node replaces it. */
  operators: Operator[];
  /** The weight as floats, for any other node. */
  restore(graph: GraphBuilder, view: WeightView): string;
}

/** What is known of the tensors of a graph that has been lowered. */
export interface Finishing {
  /** The tensor of the original that it is, or holds the codes of. */
  originOf(stored: OnnxTensor): ModelTensor | undefined;
  kept: ReadonlySet<ModelTensor | undefined>;
  /** Those of the original graph's values. */
  ranges: Ranges;
  replaced: Replacement[];
}

export interface Target {
  /** Throws for a model that it can't serve. */
  admit?(files: readonly ModelFile[]): void;
  /** Set where it must know how large the model's values get. */
  needsRanges?: boolean;
  constraints(family: readonly ModelTensor[]): Constraints;
  /** Absent where no constraint asks for integer weights. */
  lowering?: Lowering;
  /** A change to the whole graph, once the codes are in it. Its tensors keep their names and shapes. */
  finish?(model: OnnxModel, finishing: Finishing): Promise<OnnxModel>;
}
