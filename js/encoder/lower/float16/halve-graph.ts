// Half precision starts at the stored tensors, and spreads to each operator that meets a half. So no
// types need be known. A node runs in half precision only if all of its values are known to fit.

import { FLOAT, HALF, newNode, withSubgraphs } from '../../../formats/onnx/build.js';
import type { Graph, Node, OnnxTensor } from '../../../formats/onnx/graph.js';
import { attributeOf } from '../../../formats/onnx/graph.js';
import { edited } from '../../../formats/onnx/message.js';
import { NodeList } from '../node-list.js';
import type { Places } from './operators.js';
import { floatsAround, isAmong, isNorm, placesOf } from './operators.js';
import type { Stored } from './stored.js';
import { suitsHalf } from './stored.js';

export interface Halving {
  stored: ReadonlyMap<OnnxTensor, Stored>;
  /** The largest magnitude of each computed value, where that is known. */
  peaks: ReadonlyMap<string, number>;
  /** The values that need all the digits of float32. */
  precise: ReadonlySet<string>;
  newName(): string;
}

/** Of a value of the old graph. */
interface State {
  /** Set where it is made in half precision: the name that it then has. */
  half?: string;
  /** Set where it is the same in every run: its largest magnitude. */
  constantPeak?: number;
}

const MOVES_VALUES = /^(Identity|Reshape|Transpose|Gather|Expand)$/;

class GraphHalver {
  readonly #states = new Map<string, State>();
  readonly #list: NodeList;
  /** They keep their types. */
  readonly #inputs: Set<string | undefined>;
  readonly #outputs: Set<string | undefined>;

  constructor(
    private readonly graph: Graph,
    private readonly halving: Halving,
    private readonly outer?: GraphHalver,
  ) {
    this.#list = new NodeList(halving.newName);
    this.#inputs = new Set(graph.inputs?.map(({ name }) => name));
    this.#outputs = new Set(graph.outputs?.map(({ name }) => name));
  }

  halve(): Graph {
    const { inputs = [], initializers = [], nodes = [], values } = this.graph;
    const stored = initializers.map((tensor) => this.#store(tensor, tensor.name ?? ''));
    for (const { name = '' } of inputs) this.#states.set(name, {});
    for (const node of nodes) this.#add(node);
    return edited(this.graph, {
      nodes: this.#list.nodes,
      initializers: stored,
      values: values?.filter(({ name = '' }) => this.#stateOf(name).half !== name),
    });
  }

  #stateOf(value: string): State {
    return this.#states.get(value) ?? (this.outer ? this.outer.#stateOf(value) : {});
  }

  #peakOf(value: string): number {
    return this.#stateOf(value).constantPeak ?? this.halving.peaks.get(value) ?? Infinity;
  }

  #asHalf(value: string): string {
    return value && (this.#stateOf(value).half ?? this.#list.add('Cast', [value], { to: HALF }));
  }

  #asFloat(value: string): string {
    const isOnlyHalf = this.#stateOf(value).half === value;
    return isOnlyHalf ? this.#list.add('Cast', [value], { to: FLOAT }) : value;
  }

  #store(tensor: OnnxTensor, name: string): OnnxTensor {
    const { half, peak } = this.halving.stored.get(tensor) ?? {};
    const staysFloat = [this.#inputs, this.#outputs, this.halving.precise].some((set) =>
      set.has(name),
    );
    const becomesHalf = half !== undefined && !staysFloat;
    this.#states.set(name, { constantPeak: peak, half: becomesHalf ? name : undefined });
    return becomesHalf ? half : tensor;
  }

  #addConstant(node: Node): void {
    const [[name = ''] = [], [attribute] = []] = [node.outputs, node.attributes];
    const tensor = attribute?.tensor && this.#store(attribute.tensor, name);
    this.#list.nodes.push(
      tensor ? edited(node, { attributes: [edited(attribute, { tensor })] }) : node,
    );
  }

  /** Lowering rearranges and scales its constants in nodes, which no sample has run. */
  #constantPeakOf({ op = '', inputs = [] }: Node): number | undefined {
    const [first, second] = inputs.map((input) => this.#stateOf(input).constantPeak);
    if (op === 'Mul')
      return first === undefined || second === undefined ? undefined : first * second;
    return MOVES_VALUES.test(op) ? first : undefined;
  }

  #fitsInHalf(node: Node, inputs: string[], outputs: string[]): boolean {
    const fits = (value: string) =>
      !this.halving.precise.has(value) && suitsHalf(this.#peakOf(value));
    if (![...inputs, ...outputs].every(fits)) return false;
    // A peak says nothing of how small a divisor gets.
    if (node.op === 'Div') return this.#stateOf(inputs[1]).constantPeak !== undefined;
    return !isNorm(node) || inputs.every((input) => suitsHalf(this.#peakOf(input) ** 2));
  }

  #add(given: Node): void {
    const { op, inputs: [input = ''] = [], outputs: [output = ''] = [] } = given;
    const isNeedlessCast =
      op === 'Cast' && attributeOf(given, 'to')?.integer === FLOAT && this.#stateOf(input).half;
    const node = isNeedlessCast ? newNode('Identity', [input], output) : given;
    const constantPeak = this.#constantPeakOf(node);
    for (const name of node.outputs ?? []) this.#states.set(name, { constantPeak });
    const { inputs = [], outputs = [] } = floatsAround(node) ?? {};
    const meetsHalf = inputs.some((value) => this.#stateOf(value).half);
    if (op === 'Constant' || op === 'ConstantOfShape') this.#addConstant(node);
    else if (meetsHalf && this.#fitsInHalf(node, inputs, outputs))
      this.#addInHalf(node, placesOf(node) as Places);
    else this.#addInFloat(node);
  }

  #addInHalf(node: Node, places: Places): void {
    const inputs = node.inputs?.map((input, i) =>
      isAmong(places.inputs, i) ? this.#asHalf(input) : this.#asFloat(input),
    );
    const casts: Node[] = [];
    const outputs = node.outputs?.map((name, i) => {
      if (!name || !isAmong(places.outputs, i)) return name;
      const half = this.#outputs.has(name) ? this.halving.newName() : name;
      if (half !== name) casts.push(newNode('Cast', [half], name, { to: FLOAT }));
      this.#states.set(name, { ...this.#stateOf(name), half });
      return half;
    });
    this.#list.nodes.push(edited(node, { inputs, outputs }), ...casts);
  }

  #addInFloat(node: Node): void {
    const inner = withSubgraphs(node, (graph) =>
      new GraphHalver(graph, this.halving, this).halve(),
    );
    const inputs = node.inputs?.map((input) => this.#asFloat(input));
    this.#list.nodes.push(edited(inner, { inputs }));
  }
}

/** Its inputs and outputs keep their types. */
export const halveGraph = (graph: Graph, halving: Halving) =>
  new GraphHalver(graph, halving).halve();
