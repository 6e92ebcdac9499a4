// The tensors of an ONNX model: in its graph, the subgraphs within, and its functions.

import { startsWith } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import { checkTensorCount } from '../../base/limits.js';
import type { ByteSource } from '../../io/reader.js';
import type { DigestField, Format, LocatedTensor } from '../format.js';
import { UseGraph } from '../use-graph.js';
import {
  type Graph,
  IR_WITH_DEFAULTS,
  type Node,
  type OnnxModel,
  type OnnxTensor,
  readOnnx,
  type SparseTensor,
  subgraphsOf,
} from './graph.js';
import { evensChannelsOut, gainOf, makesConstant, roleOf } from './roles.js';
import { externalEntryOf, locate } from './tensor.js';

/** Among the uses of a stored tensor that a caller may override. */
export const AS_INPUT = 'input';

const SHA1_DIGITS = 40;
// A smaller tensor is never quantized, so its uses are not worth their memory.
const FEWEST_BYTES_TO_FOLLOW = 2048;

/** Values are known by their name behind a `scope`, which is empty outside functions. */
class TensorFinder {
  readonly #tensors: LocatedTensor[] = [];
  readonly #followed = new Map<LocatedTensor, string>();
  readonly #nodes: { nodes: Node[]; scope: string }[] = [];
  readonly #parameters = new Map<string, string[]>();
  readonly #constants = new Set<string>();
  /** For each table, the values that hold its rows. */
  readonly #lookups = new Map<string, string[]>();
  readonly #vectors = new Set<string>();
  /** For a norm's result, the name of its gain; and the same by the result of the layer that follows. */
  readonly #gains = new Map<string, string | undefined>();
  readonly #gainsBefore = new Map<string | undefined, string | undefined>();
  readonly #uses = new UseGraph();
  /** By the file that they cover. */
  readonly checksums = new Map<string, NonNullable<OnnxTensor['externalData']>>();

  find({ graph = {}, functions = [], irVersion = 0 }: OnnxModel): LocatedTensor[] {
    this.#graph(graph, '');
    if (irVersion >= IR_WITH_DEFAULTS)
      for (const { name = '' } of graph.inputs ?? [])
        this.#uses.add(name, AS_INPUT, { outputs: [] });
    for (const [i, { name = '', inputs = [], outputs = [], nodes = [] }] of functions.entries()) {
      const scope = `${i}\0`;
      this.#parameters.set(
        name,
        inputs.map((input) => scope + input),
      );
      for (const output of outputs) this.#uses.add(scope + output, 'output', undefined);
      this.#body(nodes, scope);
    }
    if (this.#followed.size > 0)
      for (const { nodes, scope } of this.#nodes)
        for (const node of nodes) this.#addUses(node, scope);
    for (const [tensor, value] of this.#followed) {
      Object.assign(
        tensor,
        this.#uses.describe(value, tensor.shape.length),
        this.#normsAround(value),
      );
      if (tensor.dtype.includes('int')) tensor.isWeight &&= this.#standsForFloats(value);
    }
    return this.#tensors;
  }

  #normsAround(value: string): Pick<LocatedTensor, 'inputGain' | 'isNormalised'> {
    const { result } = this.#uses.layerOf(value) ?? {};
    if (result === undefined) return {};
    const next = this.#uses.labelsOf(result);
    return {
      inputGain: this.#gainsBefore.get(result),
      isNormalised: next.length > 0 && next.every(evensChannelsOut),
    };
  }

  /** Integers that are looked up may be labels or indices, unless they are dequantized right away. */
  #standsForFloats(value: string): boolean {
    const rows = this.#lookups.get(value) ?? [];
    const isCast = this.#uses.labelsOf(value).some((label) => label.startsWith('Cast'));
    return (
      !isCast &&
      rows.every((row) => this.#uses.labelsOf(row).every((label) => label === 'DequantizeLinear:0'))
    );
  }

  #graph(
    { nodes = [], initializers = [], sparseInitializers = [], outputs = [] }: Graph,
    scope: string,
  ): void {
    this.#body(nodes, scope);
    for (const tensor of initializers) this.#keep(tensor, scope);
    for (const sparse of sparseInitializers) this.#keepSparse(sparse, scope);
    for (const { name } of outputs) this.#uses.add(scope + name, 'output', undefined);
  }

  #body(nodes: Node[], scope: string): void {
    this.#nodes.push({ nodes, scope });
    for (const node of nodes) {
      for (const graph of subgraphsOf(node)) this.#graph(graph, scope);
      const name = node.outputs?.[0] ?? '';
      for (const { tensor, sparseTensor } of node.op === 'Constant'
        ? (node.attributes ?? [])
        : []) {
        if (tensor) this.#keep(tensor, scope, name);
        if (sparseTensor) this.#keepSparse(sparseTensor, scope, name);
      }
    }
  }

  /** It is named after its values, which are a vector. */
  #keepSparse({ values, indices }: SparseTensor, scope: string, name = values?.name): void {
    if (values) this.#keep(values, scope, name);
    if (indices) this.#keep(indices, scope, indices.name || `${name}.indices`);
  }

  #keep(stored: OnnxTensor, scope: string, name?: string): void {
    const tensor = locate(stored, name);
    if (!tensor) return;
    checkTensorCount(this.#tensors.push(tensor));
    const [{ file, length }] = tensor.spans;
    if (tensor.dtype.includes('float')) this.#constants.add(scope + tensor.name);
    if (tensor.shape.length === 1 && tensor.shape[0] > 1) this.#vectors.add(scope + tensor.name);
    if (length >= FEWEST_BYTES_TO_FOLLOW || tensor.storage)
      this.#followed.set(tensor, scope + tensor.name);
    const checksum = externalEntryOf(stored, 'checksum');
    if (file && checksum?.value?.length === SHA1_DIGITS) append(this.checksums, file, checksum);
  }

  #addUses(node: Node, scope: string): void {
    const { op = '', inputs = [] } = node;
    const outputs = (node.outputs ?? []).map((output) => scope + output);
    const isConstant = makesConstant(node, (value) => this.#constants.has(scope + value));
    if (isConstant) for (const output of outputs) this.#constants.add(output);
    if (op === 'Gather') append(this.#lookups, scope + inputs[0], outputs[0]);
    const gainAt = (value: string) => this.#gains.get(scope + value);
    const gain = gainOf(node, (value) => this.#vectors.has(scope + value), gainAt);
    if (gain) this.#gains.set(outputs[0], gain);
    if (gainAt(inputs[0])) this.#gainsBefore.set(outputs[0], gainAt(inputs[0]));
    const parameters = this.#parameters.get(op);
    for (const [i, input] of inputs.entries()) {
      const role = parameters
        ? { outputs: parameters.slice(i, i + 1), axes: 'kept' as const }
        : roleOf(node, i, outputs, isConstant);
      this.#uses.add(scope + input, `${op}:${i}`, role);
    }
  }
}

async function digestsOf({ checksums }: TensorFinder, file: ByteSource): Promise<DigestField[]> {
  const digests: DigestField[] = [];
  for (const [covered, entries] of checksums) {
    const offsets: number[] = [];
    for (const { offset = 0, length = 0, value = '' } of entries) {
      const bytes = await file.read(offset, length);
      const at = bytes.findIndex((_, i) => startsWith(bytes, value, i));
      if (at >= 0) offsets.push(offset + at);
    }
    digests.push({
      algorithm: 'sha1',
      covers: { file: covered, offset: 0, length: Infinity },
      offsets,
    });
  }
  return digests;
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
    const model = await readOnnx(file);
    if (!model.graph) return undefined;
    const finder = new TensorFinder();
    return { tensors: finder.find(model), digests: await digestsOf(finder, file) };
  },
};
