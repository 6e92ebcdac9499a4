// Makes onnxruntime round every half-precision value, as a GPU does. On a CPU it computes runs of
// such nodes in float32, which hides both their rounding and any overflow.

import { HALF, newNode, newTensor, withSubgraphs } from '../../formats/onnx/build.js';
import { attributeOf, type Graph, type Node } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';

const OPSET_WITH_AXES_AS_INPUT = 13;
const GIVES_NO_HALF = /^(Shape|Size|Equal|Less\w*|Greater\w*|Arg\w+|Is\w+|NonZero)$/;
// What these give is no new value, and may be no tensor.
const PASSES_ON = /^(Constant\w*|Identity|If|Loop|Scan|\w*Sequence\w*|Optional\w*)$/;

/** The same graph if it has no halves. */
export function withTrueHalves(top: Graph, opset: number): Graph {
  /** It may hold values of other types too, which the barrier leaves as they are. */
  const halves = new Set<string | undefined>();
  let count = 0;
  const newName = () => `tensorpress/rounded/${count++}`;

  /** Two nodes that only move bytes. The runtime has these for halves, and so must cast before them. */
  function barrier(from: string, to: string): Node[] {
    const [wider, axes] = [newName(), newName()];
    if (opset < OPSET_WITH_AXES_AS_INPUT)
      return [
        newNode('Unsqueeze', [from], wider, { axes: [0] }),
        newNode('Squeeze', [wider], to, { axes: [0] }),
      ];
    return [
      newNode('Constant', [], axes, { value: newTensor('', [1], BigInt64Array.of(0n)) }),
      newNode('Unsqueeze', [from, axes], wider),
      newNode('Squeeze', [wider, axes], to),
    ];
  }

  function rounded(given: Node): Node[] {
    const node = withSubgraphs(given, roundedGraph);
    const { op = '', inputs = [], outputs = [] } = node;
    const type = attributeOf(node, 'to')?.integer ?? attributeOf(node, 'value')?.tensor?.dataType;
    const givesHalves =
      type === undefined
        ? !GIVES_NO_HALF.test(op) && (node !== given || inputs.some((input) => halves.has(input)))
        : type === HALF;
    if (!givesHalves) return [node];
    for (const output of outputs) if (output) halves.add(output);
    if (PASSES_ON.test(op)) return [node];
    const raw = outputs.map((output) => output && newName());
    return [
      edited(node, { outputs: raw }),
      ...outputs.flatMap((output, i) => (output ? barrier(raw[i], output) : [])),
    ];
  }

  function roundedGraph(graph: Graph): Graph {
    const { inputs = [], initializers = [], nodes = [] } = graph;
    for (const { name, type } of inputs) if (type?.tensor?.dataType === HALF) halves.add(name);
    for (const { name, dataType } of initializers) if (dataType === HALF) halves.add(name);
    const all = nodes.flatMap(rounded);
    return all.some((node, i) => node !== nodes[i]) ? edited(graph, { nodes: all }) : graph;
  }

  return roundedGraph(top);
}
