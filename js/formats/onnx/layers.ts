// The nodes of a graph that multiply by a stored matrix, convolve with one, or look up its rows.
import { attributeOf, type Graph, type Node, type OnnxTensor, subgraphsOf } from './graph.js';

/** A stored tensor, as a value of the graph shows it. */
export interface View {
  tensor: OnnxTensor;
  isTransposed: boolean;
  /** ONNX's number for the value's type. */
  dataType?: number;
  /** The nodes between the tensor and the value. */
  via: Node[];
}

export interface Layer {
  kind: 'product' | 'convolution' | 'table';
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
      via: [],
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
    const { op = '', domain, inputs: [first = '', second = ''] = [] } = node;
    const flag = (name: string) => Boolean(attributeOf(node, name)?.integer);
    const weight = this.viewOf(op === 'Gather' ? first : second);
    const rank = weight?.tensor.dims?.length ?? 0;
    if (!weight || (domain && domain !== 'ai.onnx')) return undefined;
    const input = op === 'Gather' ? second : (this.#unquantized.get(first) ?? first);
    if (op === 'Gather' && rank === 2 && !flag('axis'))
      return { kind: 'table', node, weight, input, outputAxis: Number(weight.isTransposed) };
    // Integers that were not made from floats here have an offset that we do not know.
    if (op.endsWith('Integer') && input === first) return undefined;
    if (/^(MatMul(Integer)?|Gemm)$/.test(op) && rank === 2 && !flag('transA'))
      return {
        kind: 'product',
        node,
        weight,
        input,
        outputAxis: Number(weight.isTransposed === flag('transB')),
      };
    if (/^Conv(Integer)?$/.test(op) && (rank === 3 || rank === 4))
      return { kind: 'convolution', node, weight, input, outputAxis: 0 };
    return undefined;
  }

  #through(node: Node): View | undefined {
    const view = this.viewOf(node.inputs?.[0] ?? '');
    if (!view) return undefined;
    const next = { ...view, via: [...view.via, node] };
    if (node.op === 'Identity' || node.op === 'DequantizeLinear') return next;
    if (node.op === 'Cast') return { ...next, dataType: attributeOf(node, 'to')?.integer };
    const swaps =
      view.tensor.dims?.length === 2 &&
      String(attributeOf(node, 'perm')?.integers ?? [1, 0]) === '1,0';
    return node.op === 'Transpose' && swaps
      ? { ...next, isTransposed: !view.isTransposed }
      : undefined;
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
