// The nodes of a graph that multiply by a stored matrix, convolve with one, or look up its rows.

import { attributeOf, type Graph, type Node, type OnnxTensor, subgraphsOf } from './graph.js';
import type { LayerKind } from './roles.js';
import { plainLayerOf, showingOf } from './roles.js';

/** A stored tensor, as a value of the graph shows it. */
export interface View {
  tensor: OnnxTensor;
  isTransposed: boolean;
  /** ONNX's number for the value's type. */
  dataType?: number;
}

export interface Layer {
  kind: LayerKind;
  node: Node;
  weight: View;
  /** The value that meets the weight: for a table, the indices. */
  input: string;
  /** Of the stored tensor. A table's outputs are its rows. */
  outputAxis: number;
}

/** The values of one graph, which may hide those of the graphs around it. */
export class Scope {
  readonly #views = new Map<string, View | undefined>();
  readonly #unquantized = new Map<string, string>();

  constructor(
    graph: Graph,
    private readonly outer?: Scope,
  ) {
    const stored = (tensor: OnnxTensor): View => ({
      tensor,
      isTransposed: false,
      dataType: tensor.dataType,
    });
    for (const { name = '' } of graph.inputs ?? []) this.#views.set(name, undefined);
    for (const tensor of graph.initializers ?? [])
      this.#views.set(tensor.name ?? '', stored(tensor));
    for (const node of graph.nodes ?? []) {
      const [output = ''] = node.outputs ?? [];
      const tensor = node.op === 'Constant' ? attributeOf(node, 'value')?.tensor : undefined;
      const view = tensor ? stored(tensor) : this.#through(node);
      if (view || outer?.viewOf(output)) this.#views.set(output, view);
      if (node.op === 'DynamicQuantizeLinear')
        this.#unquantized.set(output, node.inputs?.[0] ?? '');
    }
  }

  viewOf(value: string): View | undefined {
    return this.#views.has(value) ? this.#views.get(value) : this.outer?.viewOf(value);
  }

  layerOf(node: Node): Layer | undefined {
    const { op = '', inputs = [] } = node;
    const plain = plainLayerOf(node);
    const weight = plain && this.viewOf(inputs[plain.weight] ?? '');
    const rank = weight?.tensor.dims?.length ?? 0;
    if (!plain || !weight || !plain.ranks.includes(rank)) return undefined;
    const given = inputs[plain.input] ?? '';
    const input = this.#unquantized.get(given) ?? given;
    // Integers that were not made from floats here have an offset that we do not know.
    if (op.endsWith('Integer') && input === given) return undefined;
    const axis = weight.isTransposed ? -1 - plain.axis : plain.axis;
    return { kind: plain.kind, node, weight, input, outputAxis: axis < 0 ? rank + axis : axis };
  }

  #through(node: Node): View | undefined {
    const view = this.viewOf(node.inputs?.[0] ?? '');
    const axes = view && showingOf(node);
    if (!view || !axes || (axes === 'reversed' && view.tensor.dims?.length !== 2)) return undefined;
    return {
      tensor: view.tensor,
      isTransposed: view.isTransposed !== (axes === 'reversed'),
      dataType: attributeOf(node, 'to')?.integer ?? view.dataType,
    };
  }
}

/** Each node at any depth, with the values that it sees. */
export function* nodesIn(graph: Graph, outer?: Scope): Generator<[Node, Scope]> {
  const scope = new Scope(graph, outer);
  for (const node of graph.nodes ?? []) {
    yield [node, scope];
    for (const inner of subgraphsOf(node)) yield* nodesIn(inner, scope);
  }
}

export const layersOf = (graph: Graph): Layer[] =>
  [...nodesIn(graph)].flatMap(([node, scope]) => scope.layerOf(node) ?? []);
