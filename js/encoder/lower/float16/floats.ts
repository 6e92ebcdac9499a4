// Finds the values of a graph that are float32. A graph need not state the types within it.

import { FLOAT } from '../../../formats/onnx/build.js';
import type { Graph } from '../../../formats/onnx/graph.js';
import { attributeOf, subgraphsOf } from '../../../formats/onnx/graph.js';
import { floatsAround } from './operators.js';

function addFloats(graph: Graph, floats: Set<string>): Set<string> {
  const { inputs = [], initializers = [], nodes = [] } = graph;
  for (const { name = '', type } of inputs) if (type?.tensor?.dataType === FLOAT) floats.add(name);
  for (const { name = '', dataType } of initializers) if (dataType === FLOAT) floats.add(name);
  for (const node of nodes) {
    for (const inner of subgraphsOf(node)) addFloats(inner, floats);
    const made = attributeOf(node, 'to')?.integer ?? attributeOf(node, 'value')?.tensor?.dataType;
    if (made === FLOAT) floats.add(node.outputs?.[0] ?? '');
    const { inputs: taken = [], outputs: given = [] } = floatsAround(node) ?? {};
    if (taken.some((input) => floats.has(input)))
      for (const value of [...taken, ...given]) floats.add(value);
  }
  return floats;
}

/** Among them is every value that could become a half, as that takes a node with a known float. */
export const floatValuesIn = (graph: Graph) => addFloats(graph, new Set());
