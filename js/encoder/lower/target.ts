// What a model restores to.

import type { Node, OnnxTensor } from '../../formats/onnx/graph.js';
import type { Layer } from '../../formats/onnx/layers.js';
import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Constraints } from '../analyse/constraints.js';
import type { Scales } from '../pieces/scales.js';
import type { GraphBuilder } from './graph-builder.js';
import type { NodeList } from './node-list.js';

/** A weight in the new graph. Its codes have the shape of the first of its twins. */
export interface PackedWeight {
  /** Blank: the frames fill it. */
  codes: OnnxTensor & { name: string; dims: number[] };
  scales: Scales;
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
  /** Returns the value that replaces the node's result. */
  lower(site: Site, view: WeightView): string;
}

/** How bare codes enter an ONNX graph. */
export interface Lowering {
  /** In front of the names of new values. */
  prefix: string;
  /** The type that holds a weight's codes. */
  pack(largestCode: number, isMultiplied: boolean): 'int8' | 'uint8';
  /** The first that matches a node replaces it. */
  operators: Operator[];
  /** The weight as floats, for any other node. */
  restore(graph: GraphBuilder, view: WeightView): string;
}

export interface Target {
  /** Throws for a model that it can't serve. */
  admit?(files: readonly ModelFile[]): void;
  constraints(family: readonly ModelTensor[]): Constraints;
  /** Absent where no constraint asks for bare codes. */
  lowering?: Lowering;
}
