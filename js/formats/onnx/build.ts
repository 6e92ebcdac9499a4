// New parts of a graph, and changes to the graphs within it.
import { bytesOf } from '../../base/bytes.js';
import { dtypeOfArray, type TypedArray } from '../../base/dtype.js';
import type { Attribute, Graph, Node, OnnxTensor } from './graph.js';
import { edited } from './message.js';
import { DTYPES } from './tensor.js';

export const [FLOAT, HALF, INT32, INT64] = ['float32', 'float16', 'int32', 'int64'].map((dtype) =>
  DTYPES.indexOf(dtype),
);

// ONNX's numbers for the types of attributes.
export const ATTRIBUTE_TYPES = { float: 1, integer: 2, tensor: 4, integers: 7 };

type AttributeValue = number | number[] | OnnxTensor;

function attributeFor(name: string, value: AttributeValue): Attribute {
  const kind = typeof value === 'number' ? 'integer' : Array.isArray(value) ? 'integers' : 'tensor';
  return { name, type: ATTRIBUTE_TYPES[kind], [kind]: value };
}

export const attributesOf = (values: Record<string, AttributeValue>) =>
  Object.entries(values).map(([name, value]) => attributeFor(name, value));

export const newNode = (
  op: string,
  inputs: string[],
  output: string,
  attributes: Record<string, AttributeValue> | Attribute[] = {},
): Node => ({
  op,
  inputs,
  outputs: [output],
  attributes: Array.isArray(attributes) ? attributes : attributesOf(attributes),
});

export const newTensor = (name: string, dims: number[], values: TypedArray): OnnxTensor => ({
  name,
  dims,
  dataType: DTYPES.indexOf(String(dtypeOfArray(values))),
  rawData: bytesOf(values),
});

/** `node` with `change` applied to its subgraphs. The same object if none changed. */
export function withSubgraphs(node: Node, change: (graph: Graph) => Graph): Node {
  const attributes = node.attributes?.map((attribute) => {
    const graph = attribute.graph && change(attribute.graph);
    const graphs = attribute.graphs?.map(change);
    const isSame =
      graph === attribute.graph && !graphs?.some((one, i) => one !== attribute.graphs?.[i]);
    return isSame ? attribute : edited(attribute, { graph, graphs });
  });
  return attributes?.some((attribute, i) => attribute !== node.attributes?.[i])
    ? edited(node, { attributes })
    : node;
}

/** `graph` with `change` applied to each node, at any depth. The same object if none changed. */
export function mapNodes(graph: Graph, change: (node: Node) => Node): Graph {
  const nodes = graph.nodes?.map((node) =>
    change(withSubgraphs(node, (inner) => mapNodes(inner, change))),
  );
  return nodes?.some((node, i) => node !== graph.nodes?.[i]) ? edited(graph, { nodes }) : graph;
}
