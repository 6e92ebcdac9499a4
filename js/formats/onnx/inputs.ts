// What a graph takes, and which of that a sample need not give.

import { append } from '../../base/collections.js';
import type { Graph, Node, OnnxModel } from './graph.js';
import { attributeOf, subgraphsOf } from './graph.js';
import { nodesIn, type Scope } from './layers.js';
import { edited } from './message.js';
import { DTYPES } from './tensor.js';

export interface GraphInput {
  name: string;
  dtype: string;
  /** A size that may vary has a name, unless a cache's attention fixes it. Absent where even the rank may. */
  shape?: (number | string)[];
  /** Set where it can be filled in. A cache starts empty, and a switch says so. */
  role?: 'cache' | 'switch' | 'beside tokens';
}

const BESIDE_TOKENS = /^(\w*attention_mask|token_type_ids|position_ids)$/;
const ATTENTION = /Attention$/;
const KEEPS_WIDTH = /^(Add|Mul|Cast|Identity|Reshape|RotaryEmbedding|\w*Normalization)$/;

const integerOf = (node: Node, name: string) => attributeOf(node, name)?.integer;

class Uses {
  readonly #users = new Map<string, Node[]>();
  readonly #makers = new Map<string, [Node, Scope]>();
  readonly #results = new Set<string | undefined>();

  constructor(private readonly graph: Graph) {
    for (const { name } of graph.outputs ?? []) this.#results.add(name);
    for (const [node, scope] of nodesIn(graph)) {
      for (const input of node.inputs ?? []) append(this.#users, input, node);
      for (const output of node.outputs ?? []) this.#makers.set(output, [node, scope]);
      for (const { outputs = [] } of subgraphsOf(node))
        for (const { name } of outputs) this.#results.add(name);
    }
  }

  /** A cache comes back, longer, as an output. Where that is hard to follow, the output is named after it. */
  isCache(name: string, rank: number): boolean {
    const growsIntoResult = ({ op = '', outputs = [] }: Node) =>
      (op === 'Concat' ? outputs : ATTENTION.test(op) ? outputs.slice(1) : []).some((output) =>
        this.#results.has(output),
      );
    const place = /^past(?:_key_values?)?(.+)/.exec(name)?.[1];
    const hasPresent =
      place &&
      this.graph.outputs?.some(
        ({ name: output = '' }) => output.startsWith('present') && output.endsWith(place),
      );
    return rank >= 3 && Boolean(hasPresent || this.#users.get(name)?.some(growsIntoResult));
  }

  isSwitch(name: string): boolean {
    return Boolean(this.#users.get(name)?.some(({ op }) => op === 'If'));
  }

  /** For [batch, heads, length, size of a head]. */
  sizesOfCache(name: string): (number | undefined)[] {
    const attention = this.#users.get(name)?.find(({ op = '' }) => ATTENTION.test(op));
    const heads = attention && integerOf(attention, 'num_heads');
    if (!heads) return [];
    const keyHeads = integerOf(attention, 'kv_num_heads') ?? heads;
    const [query = '', key] = attention.inputs ?? [];
    const width = this.#widthOf(query);
    return [undefined, keyHeads, undefined, width && width / (key ? heads : heads + 2 * keyHeads)];
  }

  /** The number of outputs of the last product on the way to a value. */
  #widthOf(value: string): number | undefined {
    const seen = new Set<string>();
    for (let at = value; !seen.has(at); ) {
      seen.add(at);
      const [node, scope] = this.#makers.get(at) ?? [];
      if (!node) break;
      const weight = node.op?.includes('MatMul')
        ? scope?.viewOf(node.inputs?.[1] ?? '')
        : undefined;
      if (weight)
        return integerOf(node, 'N') ?? weight.tensor.dims?.at(weight.isTransposed ? 0 : -1);
      if (!KEEPS_WIDTH.test(node.op ?? '')) break;
      at = node.inputs?.[0] ?? '';
    }
    return undefined;
  }
}

export function inputsOfGraph(graph: Graph): GraphInput[] {
  const stored = new Set(graph.initializers?.map(({ name }) => name));
  const inputs = (graph.inputs ?? [])
    .filter(({ name }) => !stored.has(name))
    .map(({ name = '', type }): GraphInput => {
      const { dataType = 0, shape } = type?.tensor ?? {};
      const dims = shape && (shape.dims ?? []);
      return {
        name,
        dtype: DTYPES[dataType],
        shape: dims?.map(({ size = 0, name }) => (size > 0 ? size : name || '?')),
      };
    });
  if (inputs.length < 2) return inputs;
  const uses = new Uses(graph);
  const caches = inputs.filter(
    ({ name, dtype, shape = [] }) => dtype?.includes('float') && uses.isCache(name, shape.length),
  );
  // Something must be left that the samples give.
  const hasCaches = caches.length > 0 && caches.length < inputs.length;
  return inputs.map((input) => {
    if (hasCaches && caches.includes(input)) {
      const known = input.shape?.length === 4 ? uses.sizesOfCache(input.name) : [];
      const shape = input.shape?.map((size, i) => (typeof size === 'string' && known[i]) || size);
      return { ...input, role: 'cache', shape };
    }
    if (hasCaches && input.dtype === 'bool' && uses.isSwitch(input.name))
      return { ...input, role: 'switch' };
    return BESIDE_TOKENS.test(input.name) ? { ...input, role: 'beside tokens' } : input;
  });
}

/** onnxruntime-genai's builder leaves the size of a cache's heads open, and transformers.js then takes it for 0. */
export function withSizedCaches(model: OnnxModel): OnnxModel {
  const { graph = {} } = model;
  const caches = inputsOfGraph(graph).filter(({ role }) => role === 'cache');
  if (caches.length === 0) return model;
  const inputs = graph.inputs?.map((input) => {
    const sizes = caches.find(({ name }) => name === input.name)?.shape;
    if (!sizes) return input;
    const { type = {} } = input;
    const { tensor = {} } = type;
    const { shape = {} } = tensor;
    const dims = shape.dims?.map((dim, i) => {
      const size = sizes[i];
      return typeof size === 'number' ? { size } : dim;
    });
    return edited(input, {
      type: edited(type, { tensor: edited(tensor, { shape: edited(shape, { dims }) }) }),
    });
  });
  return edited(model, { graph: edited(graph, { inputs }) });
}

export const describeInputs = (inputs: GraphInput[]) => {
  const caches = inputs.filter(({ role }) => role === 'cache').length;
  const others = inputs
    .filter(({ role }) => role !== 'cache')
    .map(({ name, dtype, shape }) => `${name} (${dtype}${shape ? ` [${shape.join(', ')}]` : ''})`);
  return [...others, ...(caches > 0 ? [`a cache in ${caches} inputs`] : [])].join(', ');
};
