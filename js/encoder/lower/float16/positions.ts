// Finds the values that work with positions. A half has 11 bits, so a rounded frequency turns
// position 4,000 by whole radians, and samples of 16 tokens show nothing of that.

import { append } from '../../../base/collections.js';
import { FLOAT } from '../../../formats/onnx/build.js';
import type { Graph, Node } from '../../../formats/onnx/graph.js';
import { attributeOf } from '../../../formats/onnx/graph.js';
import { nodesIn } from '../../../formats/onnx/layers.js';
import { storedIn } from '../../../formats/onnx/walk.js';
import { sizeOfShape } from '../../../tensor/shape.js';
import { FEWEST_VALUES } from '../../analyse/reasons.js';
import { floatsAround } from './operators.js';

const SQUASHES = /^(\w*Softmax|Sigmoid|Tanh|Erf|Sin|Cos|\w*Normalization|\w*Attention|Shape|Size)$/;
const MULTIPLIES = /^(Mul|Div|(Fused)?MatMul|Gemm|Einsum)$/;

/** All that `next` reaches from `starts`, those included. */
function closureOf(starts: Iterable<string>, next: (value: string) => string[]): Set<string> {
  const reached = new Set(starts);
  for (const value of reached) for (const other of next(value)) reached.add(other);
  return reached;
}

/** `floats` are the values that are known to be float32. The result must all stay so. */
export function valuesOfPositions(graph: Graph, floats: ReadonlySet<string>): Set<string> {
  const nodes: Node[] = [];
  const users = new Map<string, Node[]>();
  const makers = new Map<string, Node[]>();
  // A trained layer, or a function with a bounded result, ends the arithmetic on a position.
  const ends = new Set<Node>();
  for (const [node, scope] of nodesIn(graph)) {
    nodes.push(node);
    for (const input of node.inputs ?? []) append(users, input, node);
    for (const output of node.outputs ?? []) append(makers, output, node);
    const dims = scope.viewOf(node.inputs?.[1] ?? '')?.tensor.dims ?? [];
    const isLayer =
      node.op === 'MatMulNBits' ||
      (/MatMul|Gemm|Conv/.test(node.op ?? '') &&
        sizeOfShape(dims) >= FEWEST_VALUES &&
        dims.filter((size) => size > 1).length > 1);
    if (isLayer || SQUASHES.test(node.op ?? '')) ends.add(node);
  }
  const passing = (list: Node[] = []) => list.filter((node) => !ends.has(node));
  const floatInputsOf = (node: Node) => floatsAround(node)?.inputs ?? node.inputs ?? [];

  const constants = new Set([...storedIn(graph)].map(({ name = '' }) => name));
  for (const node of nodes)
    if (node.op === 'Shape' || floatInputsOf(node).every((input) => constants.has(input)))
      for (const output of node.outputs ?? []) constants.add(output);

  const counts = ({ op = '', inputs: [input = ''] = [] }: Node, to?: number) =>
    /^(Range|CumSum)$/.test(op) || (to === FLOAT && !floats.has(input) && !isCodes(input));
  // Lowering looks codes up, and casts them.
  const codes = new Set(graph.initializers?.flatMap(({ name }) => name ?? []));
  const isCodes = (value: string) =>
    makers.get(value)?.some(({ op, inputs = [] }) => op === 'Gather' && codes.has(inputs[0]));
  const counted = closureOf(
    nodes
      .filter((node) => counts(node, attributeOf(node, 'to')?.integer))
      .flatMap(({ outputs = [] }) => outputs)
      .filter((value) => floats.has(value)),
    (value) =>
      passing(users.get(value))
        .filter((node) => floatInputsOf(node).includes(value))
        .flatMap(({ outputs = [] }) => outputs),
  );
  const factors = closureOf(
    passing(nodes)
      .filter(
        ({ op = '', inputs = [] }) => MULTIPLIES.test(op) && inputs.some((x) => counted.has(x)),
      )
      .flatMap(({ inputs = [] }) => inputs.filter((input) => constants.has(input))),
    (value) => passing(makers.get(value)).flatMap(floatInputsOf),
  );
  // A position may also come in as a float. What makes an angle needs all of its digits anyway.
  const angles = closureOf(
    nodes.flatMap(({ op = '', inputs = [] }) => (/^(Sin|Cos)$/.test(op) ? inputs : [])),
    (value) => passing(makers.get(value)).flatMap(floatInputsOf),
  );
  return new Set([...counted, ...factors, ...angles]);
}
