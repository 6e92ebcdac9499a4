// What a graph holds, at any depth.
import type { Graph, OnnxTensor } from './graph.js';
import { attributeOf, subgraphsOf } from './graph.js';

export function* storedIn({ nodes = [], initializers = [] }: Graph): Generator<OnnxTensor> {
  yield* initializers;
  for (const node of nodes) {
    const value = node.op?.startsWith('Constant') ? attributeOf(node, 'value')?.tensor : undefined;
    if (value) yield value;
    for (const inner of subgraphsOf(node)) yield* storedIn(inner);
  }
}

export function* namesIn(graph: Graph): Generator<string> {
  const { nodes = [], initializers = [], inputs = [], values = [] } = graph;
  for (const { name = '' } of [...initializers, ...inputs, ...values]) yield name;
  for (const node of nodes) {
    yield* node.outputs ?? [];
    for (const inner of subgraphsOf(node)) yield* namesIn(inner);
  }
}
