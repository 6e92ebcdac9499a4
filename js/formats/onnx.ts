// ONNX's ModelProto: its graph, the subgraphs within, and its functions.
import { overLimit } from '../errors.js';
import { Cursor } from '../io/cursor.js';
import { sizeOf } from '../io/reader.js';
import { checkTensorCount, MANY_ENTRIES, MAX_NESTING } from '../limits.js';
import type { Format, LocatedTensor } from './format.js';
import { readTensorProto } from './onnx-tensor.js';
import { eachField, type Field, readString } from './protobuf.js';
import { type Role, UseGraph } from './use-graph.js';

const MODEL = { graph: 7, functions: 25 };
const GRAPH = { node: 1, initializer: 5, output: 12 };
const FUNCTION = { name: 1, input: 4, output: 5, node: 7 };
const NODE = { input: 1, output: 2, op: 4, attribute: 5 };
const ATTRIBUTE = { name: 1, integer: 3, tensor: 5, graph: 6, graphs: 11 };

/** The axis of the output channels, for each input that is a weight. */
const WEIGHT_AXES: [RegExp, Record<number, number>][] = [
  [/^(Fused|Nhwc)*Conv(Transpose)?$/, { 1: 0 }],
  [/^(Fused)?(MatMul|Gemm)$/, { 0: 0, 1: -1 }],
  [/^Einsum$/, { 0: 0, 1: 0 }],
  [/^Gather$/, { 0: 0 }],
  [/^(LSTM|GRU|RNN)$/, { 1: 0, 2: 0 }],
  [/^EmbedLayerNormalization$/, { 2: 0, 3: 0, 4: 0 }],
  [/^Attention$/, { 1: -1 }],
];
const REARRANGES =
  /^(Identity|Cast|CastLike|Transpose|Reshape|Flatten|Squeeze|Unsqueeze|Slice|Split)$/;

interface Node {
  op: string;
  inputs: string[];
  outputs: string[];
  transposesB: boolean;
}

function roleOf({ op, outputs, transposesB }: Node, input: number): Role {
  if (op === 'Shape' || op === 'Size') return { outputs: [] };
  if (op === 'Concat' || (input === 0 && REARRANGES.test(op))) return { outputs };
  const axis = WEIGHT_AXES.find(([ops]) => ops.test(op))?.[1][input];
  return axis === undefined ? undefined : { axis: transposesB ? 0 : axis };
}

function checkCounts(cursor: Cursor, size: number): Promise<void> {
  let [nodes, tensors] = [0, 0];
  return eachField(cursor, size, ({ number }) => {
    if (number === GRAPH.node) checkTensorCount(++nodes, 'nodes');
    if (number === GRAPH.initializer) checkTensorCount(++tensors);
  });
}

/** Values are known by their name behind a `scope`, which is empty outside functions. */
class OnnxReader {
  readonly #tensors: { value: string; tensor: LocatedTensor }[] = [];
  readonly #nodes: Node[] = [];
  readonly #functionInputs = new Map<string, string[]>();
  readonly #uses = new UseGraph();

  constructor(readonly cursor: Cursor) {}

  graph(size: number, scope: string, depth: number): Promise<void> {
    if (depth > MAX_NESTING) throw overLimit(`subgraphs are nested more than ${MAX_NESTING} deep`);
    const start = this.cursor.position;
    let seen = 0;
    return this.#messages(size, async ({ number, value }) => {
      if (++seen === MANY_ENTRIES) await checkCounts(new Cursor(this.cursor.source, start), size);
      if (number === GRAPH.node) await this.#node(value, scope, depth);
      if (number === GRAPH.initializer)
        this.#keep(await readTensorProto(this.cursor, value), scope);
      if (number !== GRAPH.output) return;
      await this.#messages(
        value,
        async (field) =>
          field.number === 1 && this.#uses.add(await this.#name(field, scope), 'output', undefined),
      );
    });
  }

  async function(size: number): Promise<void> {
    const scope = `${this.cursor.position}\0`;
    const inputs: string[] = [];
    await this.#messages(size, async (field) => {
      if (field.number === FUNCTION.name) this.#functionInputs.set(await this.#name(field), inputs);
      if (field.number === FUNCTION.input) inputs.push(await this.#name(field, scope));
      if (field.number === FUNCTION.output)
        this.#uses.add(await this.#name(field, scope), 'output', undefined);
      if (field.number === FUNCTION.node) await this.#node(field.value, scope, 1);
    });
  }

  finish(): LocatedTensor[] {
    for (const node of this.#nodes) {
      const parameters = this.#functionInputs.get(node.op);
      for (const [i, input] of node.inputs.entries()) {
        this.#uses.add(
          input,
          `${node.op}:${i}`,
          parameters ? { outputs: parameters.slice(i, i + 1) } : roleOf(node, i),
        );
      }
    }
    return this.#tensors.map(({ value, tensor }) =>
      Object.assign(tensor, this.#uses.describe(value, tensor.shape.length)),
    );
  }

  async #node(size: number, scope: string, depth: number): Promise<void> {
    const node: Node = { op: '', inputs: [], outputs: [], transposesB: false };
    let constant: LocatedTensor | undefined;
    await this.#messages(size, async (field) => {
      if (field.number === NODE.input) node.inputs.push(await this.#name(field, scope));
      if (field.number === NODE.output) node.outputs.push(await this.#name(field, scope));
      if (field.number === NODE.op) node.op = await this.#name(field);
      if (field.number !== NODE.attribute) return;
      let name = '';
      await eachField(this.cursor, field.value, async (part) => {
        if (part.number === ATTRIBUTE.integer && name === 'transB')
          node.transposesB = part.value !== 0;
        if (!part.sized) return;
        if (part.number === ATTRIBUTE.name) name = await this.#name(part);
        if (part.number === ATTRIBUTE.tensor)
          constant = await readTensorProto(this.cursor, part.value);
        if (part.number === ATTRIBUTE.graph || part.number === ATTRIBUTE.graphs)
          await this.graph(part.value, scope, depth + 1);
      });
    });
    if (node.op === 'Constant' && constant)
      this.#keep({ ...constant, name: node.outputs[0]?.slice(scope.length) ?? '' }, scope);
    if (node.inputs.length > 0) checkTensorCount(this.#nodes.push(node), 'nodes');
  }

  #keep(tensor: LocatedTensor | undefined, scope: string): void {
    if (tensor) checkTensorCount(this.#tensors.push({ value: scope + tensor.name, tensor }));
  }

  #messages(size: number, visit: (field: Field) => unknown): Promise<void> {
    return eachField(this.cursor, size, (field) => field.sized && visit(field));
  }

  async #name(field: Field, scope = ''): Promise<string> {
    return scope + (await readString(this.cursor, field));
  }
}

export const onnx: Format = {
  name: 'onnx',

  // There is no magic number: a small ir_version comes first, and then another field of ModelProto.
  recognizes: (head) =>
    head[0] === 0x08 &&
    head[1] > 0 &&
    head[1] < 32 &&
    [0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42].includes(head[2]),

  async parse(file) {
    const cursor = new Cursor(file);
    const reader = new OnnxReader(cursor);
    let hasGraph = false;
    await eachField(cursor, await sizeOf(file), ({ number, value, sized }) => {
      hasGraph ||= sized && number === MODEL.graph;
      if (sized && number === MODEL.graph) return reader.graph(value, '', 0);
      return sized && number === MODEL.functions && reader.function(value);
    });
    return hasGraph ? { tensors: reader.finish() } : undefined;
  },
};
