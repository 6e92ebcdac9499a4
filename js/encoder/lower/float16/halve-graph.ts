// Half precision starts at the stored tensors, and spreads to each operator that meets a half. So no
// types need be known. A wide value, which may not fit, keeps float32 around it until it is narrowed.

import { FLOAT, HALF, newNode, withSubgraphs } from '../../../formats/onnx/build.js';
import type { Graph, Node, OnnxTensor } from '../../../formats/onnx/graph.js';
import { attributeOf } from '../../../formats/onnx/graph.js';
import { Scope } from '../../../formats/onnx/layers.js';
import { edited } from '../../../formats/onnx/message.js';
import { NodeList } from '../node-list.js';
import type { Places } from './operators.js';
import { multiplies, narrows, placesOf, widens } from './operators.js';
import type { Stored } from './stored.js';
import { suitsHalf } from './stored.js';

export interface Halving {
  stored: ReadonlyMap<OnnxTensor, Stored>;
  /** The weights whose layers gave too large a result on the samples. */
  overflowing: ReadonlySet<OnnxTensor>;
  newName(): string;
}

/** Of a value of the old graph. */
interface State {
  /** Set where it is made in half precision: the name that it then has. */
  half?: string;
  isWide?: boolean;
}

const isAmong = (places: number[] | undefined, place: number) => places?.includes(place) ?? true;

class GraphHalver {
  readonly #states = new Map<string, State>();
  readonly #scope: Scope;
  readonly #list: NodeList;
  readonly #outputs: Set<string | undefined>;

  constructor(
    private readonly graph: Graph,
    private readonly halving: Halving,
    private readonly outer?: GraphHalver,
  ) {
    this.#scope = new Scope(graph, outer ? outer.#scope : undefined);
    this.#list = new NodeList(halving.newName);
    this.#outputs = new Set(graph.outputs?.map(({ name }) => name));
  }

  halve(): Graph {
    const { inputs = [], initializers = [], nodes = [], values } = this.graph;
    for (const { name = '' } of inputs) this.#states.set(name, {});
    const stored = initializers.map((tensor) => this.#store(tensor, tensor.name ?? ''));
    for (const node of nodes) this.#add(node);
    const isFloat = ({ name = '' }) => this.#stateOf(name).half !== name;
    return edited(this.graph, {
      nodes: this.#list.nodes,
      initializers: stored,
      inputs: inputs.filter(isFloat),
      values: values?.filter(isFloat),
    });
  }

  #stateOf(value: string): State {
    return this.#states.get(value) ?? (this.outer ? this.outer.#stateOf(value) : {});
  }

  #asHalf(value: string): string {
    return value && (this.#stateOf(value).half ?? this.#list.add('Cast', [value], { to: HALF }));
  }

  #asFloat(value: string): string {
    const isOnlyHalf = this.#stateOf(value).half === value;
    return isOnlyHalf ? this.#list.add('Cast', [value], { to: FLOAT }) : value;
  }

  #store(tensor: OnnxTensor, name: string): OnnxTensor {
    const { half, isWide } = this.halving.stored.get(tensor) ?? {};
    const becomesHalf = half !== undefined && !this.#outputs.has(name);
    this.#states.set(name, { isWide, half: becomesHalf ? name : undefined });
    return becomesHalf ? half : tensor;
  }

  #addConstant(node: Node): void {
    const [[name = ''] = [], [attribute] = []] = [node.outputs, node.attributes];
    if (!attribute?.tensor) {
      this.#states.set(name, { isWide: !suitsHalf(attribute?.float ?? 0) });
      this.#list.nodes.push(node);
      return;
    }
    const tensor = this.#store(attribute.tensor, name);
    this.#list.nodes.push(edited(node, { attributes: [edited(attribute, { tensor })] }));
  }

  /** A layer's input is as a rule of an ordinary size, and only samples can show that its result is not. */
  #isWide(node: Node, states: State[]): boolean {
    const weight = multiplies(node) ? this.#scope.viewOf(node.inputs?.[1] ?? '') : undefined;
    if (weight) return this.halving.overflowing.has(weight.tensor) || Boolean(states[1].isWide);
    return widens(node) || states.some(({ isWide }) => isWide);
  }

  #add(node: Node): void {
    const { op, inputs = [] } = node;
    const isCastToFloat = op === 'Cast' && attributeOf(node, 'to')?.integer === FLOAT;
    const places = placesOf(node);
    const states = inputs.map((input, i) =>
      isAmong(places?.inputs, i) ? this.#stateOf(input) : {},
    );
    const isWide = this.#isWide(node, states);
    if (op === 'Constant' || op === 'ConstantOfShape') this.#addConstant(node);
    else if (isCastToFloat && states[0].half)
      this.#addInHalf(newNode('Identity', inputs, node.outputs?.[0] ?? ''), {});
    else if (places && !isWide && states.some(({ half }) => half)) this.#addInHalf(node, places);
    else this.#addInFloat(node, isWide || isCastToFloat);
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
      this.#states.set(name, { half });
      return half;
    });
    this.#list.nodes.push(edited(node, { inputs, outputs }), ...casts);
  }

  #addInFloat(node: Node, hasWideInput: boolean): void {
    let isWide = hasWideInput;
    const inner = withSubgraphs(node, (graph) => {
      const halver = new GraphHalver(graph, this.halving, this);
      const halved = halver.halve();
      isWide ||= [...halver.#outputs].some((name = '') => halver.#stateOf(name).isWide);
      return halved;
    });
    // As a norm that is written out ends.
    const dividesBySize = node.op === 'Div' && !this.#scope.viewOf(node.inputs?.[1] ?? '');
    for (const [i, name] of (node.outputs ?? []).entries())
      if (name)
        this.#states.set(name, {
          isWide: isWide && !(i === 0 && (narrows(node) || dividesBySize)),
        });
    const inputs = node.inputs?.map((input) => this.#asFloat(input));
    this.#list.nodes.push(edited(inner, { inputs }));
  }
}

/** Its inputs and outputs keep their types. */
export const halveGraph = (graph: Graph, halving: Halving) =>
  new GraphHalver(graph, halving).halve();
