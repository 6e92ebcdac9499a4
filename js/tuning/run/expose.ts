// Makes outputs of the model from the inputs of a graph's layers, and from the peaks of their results.
import { append } from '../../base/collections.js';
import { FLOAT, newNode, newTensor, withSubgraphs } from '../../formats/onnx/build.js';
import { type Graph, type Node, subgraphsOf } from '../../formats/onnx/graph.js';
import type { Layer } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';

/** By the name of an output, the layers whose input or peak it is. */
export type Exposed = Map<string, { layers: Layer[]; isPeak: boolean }>;

const withOutputs = (graph: Graph, nodes: Node[], names: string[]) =>
  edited(graph, {
    nodes,
    outputs: [
      ...(graph.outputs ?? []),
      ...names.map((name) => ({ name, type: { tensor: { dataType: FLOAT } } })),
    ],
  });

/** Those in the body of a loop stay hidden. One in a branch that does not run comes out empty. */
export function exposeLayers(
  top: Graph,
  { inputsOf, peaksOf }: Record<'inputsOf' | 'peaksOf', Layer[]>,
): { graph: Graph; exposed: Exposed } {
  const [byNode, measured] = [inputsOf, peaksOf].map(
    (layers) => new Map(layers.map((layer) => [layer.node, layer])),
  );
  let count = 0;
  const newName = () => `tensorpress/exposed/${count++}`;

  function throughBranches(node: Node, exposed: Exposed): Node {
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

  function addPeak(nodes: Node[], value: string): string {
    function add(op: string, inputs: string[], attributes = {}): string {
      const name = newName();
      nodes.push(newNode(op, inputs, name, attributes));
      return name;
    }
    const row = add('Flatten', [add('Abs', [add('Cast', [value], { to: FLOAT })])], { axis: 0 });
    // With it, an empty result has a peak too.
    const zero = add('Constant', [], { value: newTensor('', [1, 1], Float32Array.of(0)) });
    return add('ReduceMax', [add('Concat', [row, zero], { axis: 1 })]);
  }

  function nodesExposing(graph: Graph): { nodes: Node[]; exposed: Exposed } {
    const exposed: Exposed = new Map();
    const byInput = new Map<string, Layer[]>();
    const nodes = (graph.nodes ?? []).map((node) => {
      const layer = byNode.get(node);
      if (layer) append(byInput, layer.input, layer);
      return node.op === 'If' ? throughBranches(node, exposed) : node;
    });
    for (const [input, its] of byInput) {
      const name = newName();
      nodes.push(newNode('Cast', [input], name, { to: FLOAT }));
      exposed.set(name, { layers: its, isPeak: false });
    }
    for (const layer of (graph.nodes ?? []).flatMap((node) => measured.get(node) ?? []))
      exposed.set(addPeak(nodes, layer.node.outputs?.[0] ?? ''), { layers: [layer], isPeak: true });
    return { nodes, exposed };
  }

  const { nodes, exposed } = nodesExposing(top);
  return { graph: withOutputs(top, nodes, [...exposed.keys()]), exposed };
}
