// Adds outputs to a model that show values within it: each value whole, or its largest magnitude.
import { FLOAT, newNode, newTensor, withSubgraphs } from '../../formats/onnx/build.js';
import { type Graph, type Node, subgraphsOf } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';

/** From the name of a new output to what it shows. */
export type Exposed<T> = Map<string, T>;

export interface Exposing<T> {
  /** The values to show of one graph, without those of its subgraphs, and what stands for each. */
  valuesOf(graph: Graph): Iterable<[value: string, meaning: T]>;
  asPeaks?: boolean;
}

const withOutputs = (graph: Graph, nodes: Node[], names: string[]) =>
  edited(graph, {
    nodes,
    outputs: [
      ...(graph.outputs ?? []),
      ...names.map((name) => ({ name, type: { tensor: { dataType: FLOAT } } })),
    ],
  });

/** Those in the body of a loop stay hidden. One in a branch that does not run comes out empty. */
export function exposeValues<T>(
  top: Graph,
  { valuesOf, asPeaks }: Exposing<T>,
): { graph: Graph; exposed: Exposed<T> } {
  let count = 0;
  const newName = () => `tensorpress/exposed/${count++}`;

  function throughBranches(node: Node, exposed: Exposed<T>): Node {
    const branches = new Map(subgraphsOf(node).map((branch) => [branch, nodesExposing(branch)]));
    const all = [...branches.values()].flatMap((branch) => [...branch.exposed]);
    if (all.length === 0) return node;
    const widened = withSubgraphs(node, (branch) => {
      const { nodes = [], exposed: own } = branches.get(branch) ?? {};
      const names = all.map(([name]) => (own?.has(name) ? name : newName()));
      const empty = { value: newTensor('', [0], new Float32Array()) };
      const fillers = names
        .filter((name) => !own?.has(name))
        .map((name) => newNode('Constant', [], name, empty));
      return withOutputs(branch, [...nodes, ...fillers], names);
    });
    const outer = all.map(([, its]) => [newName(), its] as const);
    for (const [name, its] of outer) exposed.set(name, its);
    return edited(widened, { outputs: [...(node.outputs ?? []), ...outer.map(([name]) => name)] });
  }

  function show(nodes: Node[], value: string): string {
    function add(op: string, inputs: string[], attributes = {}): string {
      const name = newName();
      nodes.push(newNode(op, inputs, name, attributes));
      return name;
    }
    const floats = add('Cast', [value], { to: FLOAT });
    if (!asPeaks) return floats;
    const row = add('Flatten', [add('Abs', [floats])], { axis: 0 });
    // With it, an empty value has a peak too.
    const zero = add('Constant', [], { value: newTensor('', [1, 1], Float32Array.of(0)) });
    return add('ReduceMax', [add('Concat', [row, zero], { axis: 1 })]);
  }

  function nodesExposing(graph: Graph): { nodes: Node[]; exposed: Exposed<T> } {
    const exposed: Exposed<T> = new Map();
    const nodes = (graph.nodes ?? []).map((node) =>
      node.op === 'If' ? throughBranches(node, exposed) : node,
    );
    for (const [value, meaning] of valuesOf(graph)) exposed.set(show(nodes, value), meaning);
    return { nodes, exposed };
  }

  const { nodes, exposed } = nodesExposing(top);
  return { graph: withOutputs(top, nodes, [...exposed.keys()]), exposed };
}
