// All that is new and constant in a lowered graph. It goes into the main graph, which every
// subgraph can see.

import { bytesOf, sameBytes, sum } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { TypedArray } from '../../base/dtype.js';
import { INT64, newTensor } from '../../formats/onnx/build.js';
import type { Node, OnnxTensor } from '../../formats/onnx/graph.js';
import { RUNTIME_DOMAIN } from '../../formats/onnx/graph.js';
import type { Scales } from '../../model/scales.js';
import { SUFFIXES } from '../../model/scales.js';
import { sameShape, sizeOfShape } from '../../tensor/shape.js';
import type { Names } from './names.js';
import { NodeList } from './node-list.js';
import type { PackedWeight, Replacement } from './target.js';

const OPSET_WITH_AXES_AS_INPUT = 18;
const OPSET_WITH_ALLOWZERO = 14;

type ScaleKind = keyof Scales;

interface Vector {
  name: string;
  values: Float32Array;
  /** The one in which it was first needed. */
  shape?: number[];
}

export class GraphBuilder {
  /** Nodes of constants. A runtime works most of them out once, when it loads. */
  readonly prologue = this.newList();
  readonly #constants = new Map<string, OnnxTensor>();
  readonly #vectors = new Map<PackedWeight, Partial<Record<ScaleKind, Vector>>>();
  readonly #inputScales = new Map<number, Vector[]>();
  readonly #domains = new Set<string>();
  /** The operator for which a weight is turned back into floats. */
  readonly expandedFor = new Map<PackedWeight, string | undefined>();

  /** Each node that was replaced, with the values that were made in its place. */
  readonly replaced: Replacement[] = [];

  constructor(
    readonly opset: number,
    private readonly names: Names,
  ) {}

  newList(): NodeList {
    return new NodeList(() => this.names.next());
  }

  addWeight(weight: PackedWeight): void {
    const vectors: Partial<Record<ScaleKind, Vector>> = {};
    for (const [kind, suffix] of Object.entries(SUFFIXES) as [ScaleKind, string][]) {
      const name = this.names.like(weight.codes.name + suffix);
      const values = weight.scales[kind];
      if (values) vectors[kind] = { name, values };
    }
    this.#vectors.set(weight, vectors);
  }

  /** Of all weights. */
  get codeBytes(): number {
    return sum(this.#vectors.keys(), ({ codes }) => sizeOfShape(codes.dims));
  }

  /** Flat, unless a shape is given. */
  scales(weight: PackedWeight, kind: ScaleKind, shape?: number[]): string {
    return this.#shaped(this.#vectorOf(weight, kind), shape);
  }

  /** Layers that scale the same input alike then share its rounding, as a query, key and value do. */
  inputScales(weight: PackedWeight, kind: ScaleKind): string {
    const own = this.#vectorOf(weight, kind);
    const same = this.#inputScales
      .get(own.values.length)
      ?.find(({ values }) => sameBytes(bytesOf(values), bytesOf(own.values)));
    if (!same) append(this.#inputScales, own.values.length, own);
    return this.#shaped(same ?? own);
  }

  constant(shape: number[], values: TypedArray): string {
    const key = `${values.constructor.name} ${shape} ${values}`;
    const tensor = this.#constants.get(key) ?? newTensor(this.names.next(), shape, values);
    this.#constants.set(key, tensor);
    return String(tensor.name);
  }

  scalar(value: number): string {
    return this.constant([], Float32Array.of(value));
  }

  integers(values: number[]): string {
    return this.constant([values.length], BigInt64Array.from(values, BigInt));
  }

  /** The identity matrix, which a runtime makes when it loads. */
  identity(size: number): string {
    const zeros = this.prologue.add('Expand', [this.scalar(0), this.integers([size, size])]);
    return this.prologue.add('EyeLike', [zeros]);
  }

  /** A constant of indices for a Gather, of this length or shape. */
  indices(shape: number | number[], indexAt: (place: number) => number): string {
    const length = sizeOfShape([shape].flat());
    return this.constant(
      [shape].flat(),
      Int32Array.from({ length }, (_, i) => indexAt(i)),
    );
  }

  /** For a shape that is computed, and may hold a 0, which a plain Reshape takes for "as it was". */
  reshape(list: NodeList, value: string, shape: string): string {
    if (this.opset >= OPSET_WITH_ALLOWZERO)
      return list.add('Reshape', [value, shape], { allowzero: 1 });
    // With -1, the size follows from the others.
    const isZero = list.add('Equal', [shape, this.integers([0])]);
    return list.add('Reshape', [
      value,
      list.add('Sub', [shape, list.add('Cast', [isZero], { to: INT64 })]),
    ]);
  }

  /** Looks up indices of any shape, given `rowsAt`, which makes a matrix for a vector of them. */
  lookUp(list: NodeList, indices: string, width: number, rowsAt: (flat: string) => string): string {
    const rows = rowsAt(list.add('Reshape', [indices, this.integers([-1])]));
    const sizes = [list.add('Shape', [indices]), this.integers([width])];
    return this.reshape(list, rows, list.add('Concat', sizes, { axis: 0 }));
  }

  /** The name by which a list adds one of onnxruntime's own operators. */
  runtimeOperator(op: string): string {
    this.#domains.add(RUNTIME_DOMAIN);
    return `${RUNTIME_DOMAIN}:${op}`;
  }

  reduceLastAxis(list: NodeList, op: string, value: string): string {
    const reduced =
      this.opset < OPSET_WITH_AXES_AS_INPUT
        ? list.add(op, [value], { axes: [-1] })
        : list.add(op, [value, this.integers([-1])]);
    // Where there are no rows, onnxruntime leaves a negative axis unreduced.
    return list.add('Gather', [reduced, this.integers([0])], { axis: -1 });
  }

  /** Call it once all layers are made. */
  finish(): { nodes: Node[]; initializers: OnnxTensor[]; domains: string[] } {
    const vectors = [...this.#vectors.values()].flatMap((its) => Object.values(its));
    // An update reads every weight's scales back, and runtimes warn of those that no node uses.
    const spare = vectors.flatMap(({ name, shape }) => (shape ? [] : name));
    if (spare.length > 0) this.prologue.add('Concat', spare, { axis: 0 });
    return {
      nodes: this.prologue.nodes,
      initializers: [
        ...vectors.map(({ name, values, shape = [values.length] }) =>
          newTensor(name, shape, values),
        ),
        ...this.#constants.values(),
        ...[...this.#vectors.keys()].map(({ codes }) => codes),
      ],
      domains: [...this.#domains],
    };
  }

  /** The names of a weight's vectors. */
  namesOf(weight: PackedWeight): string[] {
    return Object.values(this.#vectors.get(weight) ?? {}).map(({ name }) => name);
  }

  #vectorOf(weight: PackedWeight, kind: ScaleKind): Vector {
    return this.#vectors.get(weight)?.[kind] as Vector;
  }

  #shaped(vector: Vector, shape = [vector.values.length]): string {
    vector.shape ??= shape;
    return sameShape(vector.shape, shape)
      ? vector.name
      : this.prologue.add('Reshape', [vector.name, this.integers(shape)]);
  }
}
