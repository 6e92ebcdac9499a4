// ONNX's messages, as far as we read or change them. The numbers are those of onnx.proto.
import { Cursor } from '../../io/cursor.js';
import { type ByteSource, sizeOf } from '../../io/reader.js';
import { splicedSource } from '../../io/spliced-source.js';
import {
  type Message,
  MessageReader,
  many,
  one,
  type Range,
  type Schema,
  splicesOf,
} from './message.js';

export interface Pair extends Message {
  key?: string;
  value?: string;
}

export interface OnnxTensor extends Message {
  name?: string;
  dataType?: number;
  dims?: number[];
  rawData?: Range | Uint8Array;
  floatData?: Range[];
  doubleData?: Range[];
  int32Data?: Range[];
  int64Data?: Range[];
  uint64Data?: Range[];
  externalData?: Pair[];
  dataLocation?: number;
}

export interface SparseTensor extends Message {
  values?: OnnxTensor;
  indices?: OnnxTensor;
}

export interface Attribute extends Message {
  name?: string;
  type?: number;
  float?: number;
  integer?: number;
  text?: string;
  integers?: number[];
  tensor?: OnnxTensor;
  sparseTensor?: SparseTensor;
  graph?: Graph;
  graphs?: Graph[];
}

export interface Node extends Message {
  op?: string;
  domain?: string;
  inputs?: string[];
  outputs?: string[];
  attributes?: Attribute[];
}

interface TensorType extends Message {
  dataType?: number;
  shape?: Message & { dims?: (Message & { size?: number; name?: string })[] };
}

export interface ValueInfo extends Message {
  name?: string;
  type?: Message & { tensor?: TensorType };
}

export interface Graph extends Message {
  nodes?: Node[];
  initializers?: OnnxTensor[];
  sparseInitializers?: SparseTensor[];
  inputs?: ValueInfo[];
  outputs?: ValueInfo[];
  values?: ValueInfo[];
}

export interface OnnxFunction extends Message {
  name?: string;
  inputs?: string[];
  outputs?: string[];
  nodes?: Node[];
}

export interface OnnxModel extends Message {
  irVersion?: number;
  graph?: Graph;
  functions?: OnnxFunction[];
  opsets?: (Message & { domain?: string; version?: number })[];
}

const PAIR: Schema = { 1: one('key', 'string'), 2: one('value', 'string') };

const TENSOR: Schema = {
  1: many('dims', 'integer'),
  2: one('dataType', 'integer'),
  4: many('floatData', 'range'),
  5: many('int32Data', 'range'),
  7: many('int64Data', 'range'),
  8: one('name', 'string'),
  9: one('rawData', 'range'),
  10: many('doubleData', 'range'),
  11: many('uint64Data', 'range'),
  13: many('externalData', () => PAIR),
  14: one('dataLocation', 'integer'),
};

const SPARSE_TENSOR: Schema = { 1: one('values', () => TENSOR), 2: one('indices', () => TENSOR) };

const ATTRIBUTE: Schema = {
  1: one('name', 'string'),
  2: one('float', 'float'),
  3: one('integer', 'integer'),
  4: one('text', 'string'),
  5: one('tensor', () => TENSOR),
  6: one('graph', () => GRAPH),
  8: many('integers', 'integer'),
  11: many('graphs', () => GRAPH),
  20: one('type', 'integer'),
  22: one('sparseTensor', () => SPARSE_TENSOR),
};

const NODE: Schema = {
  1: many('inputs', 'string'),
  2: many('outputs', 'string'),
  4: one('op', 'string'),
  5: many('attributes', () => ATTRIBUTE),
  7: one('domain', 'string'),
};

const DIMENSION: Schema = { 1: one('size', 'integer'), 2: one('name', 'string') };
const SHAPE: Schema = { 1: many('dims', () => DIMENSION) };
const TENSOR_TYPE: Schema = { 1: one('dataType', 'integer'), 2: one('shape', () => SHAPE) };
const TYPE: Schema = { 1: one('tensor', () => TENSOR_TYPE) };
const VALUE_INFO: Schema = { 1: one('name', 'string'), 2: one('type', () => TYPE) };
// There may be one for each node, so no more than the name is read.
const NAMED: Schema = { 1: one('name', 'string') };

const GRAPH: Schema = {
  1: many('nodes', () => NODE, 'nodes'),
  5: many('initializers', () => TENSOR, 'tensors'),
  11: many('inputs', () => VALUE_INFO),
  12: many('outputs', () => VALUE_INFO),
  13: many('values', () => NAMED),
  15: many('sparseInitializers', () => SPARSE_TENSOR, 'tensors'),
};

const FUNCTION: Schema = {
  1: one('name', 'string'),
  4: many('inputs', 'string'),
  5: many('outputs', 'string'),
  7: many('nodes', () => NODE, 'nodes'),
};

const OPSET: Schema = { 1: one('domain', 'string'), 2: one('version', 'integer') };

const MODEL: Schema = {
  1: one('irVersion', 'integer'),
  7: one('graph', () => GRAPH),
  8: many('opsets', () => OPSET),
  25: many('functions', () => FUNCTION),
};

export const readOnnx = async (source: ByteSource) =>
  new MessageReader(new Cursor(source)).read<OnnxModel>(MODEL, await sizeOf(source));

/** `old` is the source that `model` was read from. */
export const writeOnnx = async (model: OnnxModel, old: ByteSource) =>
  splicedSource(old, await splicesOf(model, MODEL, old));

export const attributeOf = (node: Node, name: string) =>
  node.attributes?.find((attribute) => attribute.name === name);

export const subgraphsOf = ({ attributes = [] }: Node): Graph[] =>
  attributes.flatMap(({ graph, graphs = [] }) => (graph ? [graph, ...graphs] : graphs));

/** Before this version, every initializer is listed as an input. From it on, one that is may be overridden. */
export const IR_WITH_DEFAULTS = 4;

/** That of onnxruntime's own operators. */
export const RUNTIME_DOMAIN = 'com.microsoft';

export const isStandard = (domain?: string) => !domain || domain === 'ai.onnx';

/** Of ONNX's own operators. */
export const opsetOf = ({ opsets = [] }: OnnxModel) =>
  opsets.find(({ domain }) => isStandard(domain))?.version ?? 0;
