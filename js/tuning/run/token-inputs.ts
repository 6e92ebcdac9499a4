// Finds the inputs of a graph that are tokens.

import type { Graph } from '../../formats/onnx/graph.js';
import { nodesIn } from '../../formats/onnx/layers.js';

const KEEPS_INDICES = /^(Cast|Identity|Reshape|Squeeze|Unsqueeze|Flatten|Slice)$/;
// A position must stay, as the sizes of caches and masks may have to agree with it.
const NO_TOKENS = /position|(\b|_)pos\b|offset|step|length|type|segment|mask/i;

/** The values that pick rows of a stored table. Any lower index is valid where a higher one is. */
export function tokenValuesOf(graph: Graph): Set<string> {
  const nodes = [...nodesIn(graph)].map(([node]) => node);
  const producers = new Map(
    nodes.flatMap((node) => (node.outputs ?? []).map((output) => [output, node])),
  );
  const isStored = (value: string): boolean => {
    const { op, inputs: [input] = [] } = producers.get(value) ?? {};
    if (op === undefined) return !graph.inputs?.some(({ name }) => name === value);
    return op === 'Constant' || (/^(Cast|Identity|DequantizeLinear)$/.test(op) && isStored(input));
  };
  const tokens = new Set<string>();
  for (const { op, inputs: [table, indices] = [] } of nodes) {
    if (op === 'EmbedLayerNormalization') tokens.add(table);
    else if (op?.startsWith('Gather') && isStored(table)) tokens.add(indices);
  }
  // A set also visits what is added on the way.
  for (const value of tokens) {
    const { op = '', inputs: [input] = [] } = producers.get(value) ?? {};
    if (KEEPS_INDICES.test(op)) tokens.add(input);
  }
  return new Set([...tokens].filter((name) => !NO_TOKENS.test(name)));
}
