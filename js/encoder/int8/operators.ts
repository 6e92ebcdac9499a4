// The nodes that compute with int8 weights. All use only operators of ONNX's own, from opset 11 on.
import { bytesOf, sameBytes } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { TypedArray } from '../../base/dtype.js';
import { FLOAT, newTensor } from '../../formats/onnx/build.js';
import { attributeOf, type Node, type OnnxTensor } from '../../formats/onnx/graph.js';
import type { Layer } from '../../formats/onnx/layers.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { ByteWeight } from './codes.js';
import { NodeList } from './node-list.js';

/** A weight in the new graph. Its codes keep its name and shape. */
export interface StoredWeight extends ByteWeight {
  name: string;
  shape: number[];
  /** Set where a layer multiplies by it. */
  isMultiplied: boolean;
}

/** A value of the old graph that showed such a weight. */
export interface WeightView {
  weight: StoredWeight;
  isTransposed: boolean;
  dataType: number;
}

export const SUFFIXES = { rowScales: '/rows', columnScales: '/columns', offsets: '/offsets' };

// Without VNNI, x86 adds two products of uint8 and int8 in 16 bits, which larger codes can overflow.
// Two unsigned factors take another path, so such codes are stored from 128.
const LARGEST_SIGNED_CODE = 64;
const UNSIGNED_ZERO = 128;
const OPSET_WITH_AXES_AS_INPUT = 18;

function hasLargeCodes(codes: Int8Array): boolean {
  for (let i = 0; i < codes.length; i++) if (Math.abs(codes[i]) > LARGEST_SIGNED_CODE) return true;
  return false;
}

export class Int8Operators {
  readonly #initializers: OnnxTensor[] = [];
  /** Nodes of constants. A runtime works them out once, when it loads. */
  readonly #prologue = this.newList();
  readonly #isUnsigned = new Map<StoredWeight, boolean>();
  readonly #constants = new Map<string, string>();
  /** The weights' scales and offsets. Each gets the shape in which it is first needed. */
  readonly #vectors = new Map<string, { values: Float32Array; shape?: number[] }>();
  readonly #inputScales = new Map<number, { scales: Float32Array; name: string }[]>();
  #names = 0;

  constructor(private readonly opset: number) {}

  newList(): NodeList {
    return new NodeList(() => `int8/${this.#names++}`);
  }

  /** Returns the tensor of its codes, which the caller places. */
  store(weight: StoredWeight): OnnxTensor {
    const { name, shape, codes, isMultiplied } = weight;
    const isUnsigned = isMultiplied && hasLargeCodes(codes);
    this.#isUnsigned.set(weight, isUnsigned);
    for (const [key, suffix] of Object.entries(SUFFIXES)) {
      const values = weight[key as keyof typeof SUFFIXES];
      if (values) this.#vectors.set(name + suffix, { values });
    }
    return newTensor(
      name,
      shape,
      isUnsigned ? bytesOf(codes).map((byte) => byte ^ UNSIGNED_ZERO) : codes,
    );
  }

  /** What goes in front of the main graph, once all layers are made. */
  finish(): { nodes: Node[]; initializers: OnnxTensor[] } {
    const vectors = [...this.#vectors];
    // An update reads every weight's scales back, and runtimes warn of those that no node uses.
    const spare = vectors.flatMap(([name, { shape }]) => (shape ? [] : name));
    if (spare.length > 0) this.#prologue.add('Concat', spare, { axis: 0 });
    return {
      nodes: this.#prologue.nodes,
      initializers: [
        ...vectors.map(([name, { values, shape = [values.length] }]) =>
          newTensor(name, shape, values),
        ),
        ...this.#initializers,
      ],
    };
  }

  /** For any other operator. The runtime keeps it as floats, which is faster than ConvInteger or dequantizing in each run. */
  floats({ weight, isTransposed, dataType }: WeightView): string {
    const list = this.#prologue;
    const { name, shape, columnScales } = weight;
    // Each node is a copy of the weight while the runtime loads, so the scales come in its shape.
    const rowAxes = shape.findIndex((_, i) => sizeOfShape(shape.slice(i)) === columnScales.length);
    const rowScales = this.#vector(
      name + SUFFIXES.rowScales,
      shape.map((size, i) => (i < rowAxes ? size : 1)),
    );
    const whole = this.#scaled(
      list,
      weight,
      this.#cast(list, weight, name),
      rowScales,
      shape.slice(rowAxes),
    );
    return this.#as(list, isTransposed ? list.add('Transpose', [whole]) : whole, dataType);
  }

  codes({ weight, isTransposed }: Pick<WeightView, 'weight' | 'isTransposed'>): string {
    return isTransposed ? this.#prologue.add('Transpose', [weight.name]) : weight.name;
  }

  /** Only the rows that are asked for become floats. */
  lookUp(
    list: NodeList,
    { input: indices }: Layer,
    { weight, isTransposed, dataType }: WeightView,
  ): string {
    const { name, offsets } = weight;
    // A table that also scores the words is needed transposed, and must be in memory only once.
    const rows =
      weight.isMultiplied || isTransposed
        ? this.#columnsAsRows(
            list,
            this.codes({ weight, isTransposed: !isTransposed }),
            indices,
            weight.shape[isTransposed ? 0 : 1],
          )
        : list.add('Gather', [name, indices]);
    const picked = (suffix: string) => list.add('Gather', [this.#column(name + suffix), indices]);
    const floats = this.#cast(list, weight, rows);
    if (!isTransposed)
      return this.#as(
        list,
        this.#scaled(list, weight, floats, picked(SUFFIXES.rowScales)),
        dataType,
      );
    const scaled = list.add('Mul', [
      list.add('Mul', [floats, this.#vector(name + SUFFIXES.rowScales)]),
      picked(SUFFIXES.columnScales),
    ]);
    return this.#as(
      list,
      offsets ? list.add('Add', [scaled, picked(SUFFIXES.offsets)]) : scaled,
      dataType,
    );
  }

  /** `view` has the inputs as its rows. Each token is scaled to its own range before it is rounded to 8 bits. */
  multiply(list: NodeList, { node, input }: Layer, view: WeightView): string {
    const { weight, isTransposed, dataType } = view;
    const [inputKey, outputKey] = isTransposed
      ? (['columnScales', 'rowScales'] as const)
      : (['rowScales', 'columnScales'] as const);
    const x = dataType === FLOAT ? input : list.add('Cast', [input], { to: FLOAT });
    const isScaled = weight[inputKey].some((scale) => scale !== 1);
    const scaled = isScaled
      ? list.add('Mul', [
          x,
          this.#vector(this.#sharedScales(weight[inputKey], weight.name + SUFFIXES[inputKey])),
        ])
      : x;
    const range = list.add('Max', [
      this.#alongLastAxis(list, 'ReduceMax', list.add('Abs', [scaled])),
      this.#constant([], Float32Array.of(1e-30)),
    ]);
    const tokens = list.add('DynamicQuantizeLinear', [list.add('Div', [scaled, range])], {}, 3);
    const zero = this.#isUnsigned.get(weight)
      ? [this.#constant([], Uint8Array.of(UNSIGNED_ZERO))]
      : [];
    // onnxruntime fuses these three and the quantizing into one kernel.
    const sums = list.add(
      'Cast',
      [list.add('MatMulInteger', [tokens, this.codes(view), `${tokens}/2`, ...zero])],
      { to: FLOAT },
    );
    const outputScales = this.#vector(weight.name + SUFFIXES[outputKey]);
    let y = list.add('Mul', [
      list.add('Mul', [sums, list.add('Mul', [`${tokens}/1`, outputScales])]),
      range,
    ]);
    if (weight.offsets) y = list.add('Add', [y, this.#productWithOffsets(list, x, view)]);

    const times = (value: string, factor = 1) =>
      factor === 1
        ? value
        : list.add('Mul', [
            value,
            this.#as(this.#prologue, this.#constant([], Float32Array.of(factor)), dataType),
          ]);
    const product = times(this.#as(list, y, dataType), attributeOf(node, 'alpha')?.float);
    const bias = node.inputs?.[2];
    return bias
      ? list.add('Add', [product, times(bias, attributeOf(node, 'beta')?.float)])
      : product;
  }

  #productWithOffsets(list: NodeList, x: string, { weight, isTransposed }: WeightView): string {
    const offsets = weight.name + SUFFIXES.offsets;
    if (isTransposed) return list.add('MatMul', [x, this.#column(offsets)]);
    const mean = this.#alongLastAxis(list, 'ReduceMean', x);
    return list.add('Mul', [
      list.add('Mul', [mean, this.#constant([], Float32Array.of(weight.shape[0]))]),
      this.#vector(offsets),
    ]);
  }

  #columnsAsRows(list: NodeList, codes: string, indices: string, length: number): string {
    const columns = list.add(
      'Gather',
      [codes, list.add('Reshape', [indices, this.#integers([-1])])],
      { axis: 1 },
    );
    const shape = list.add('Concat', [list.add('Shape', [indices]), this.#integers([length])], {
      axis: 0,
    });
    return list.add('Reshape', [list.add('Transpose', [columns]), shape]);
  }

  #cast(list: NodeList, weight: StoredWeight, codes: string): string {
    const floats = list.add('Cast', [codes], { to: FLOAT });
    return this.#isUnsigned.get(weight)
      ? list.add('Sub', [floats, this.#constant([], Float32Array.of(UNSIGNED_ZERO))])
      : floats;
  }

  #scaled(
    list: NodeList,
    { name, offsets }: StoredWeight,
    rows: string,
    rowScales: string,
    rowShape?: number[],
  ): string {
    const scaled = list.add('Mul', [
      list.add('Mul', [rows, rowScales]),
      this.#vector(name + SUFFIXES.columnScales, rowShape),
    ]);
    return offsets
      ? list.add('Add', [scaled, this.#vector(name + SUFFIXES.offsets, rowShape)])
      : scaled;
  }

  /** Layers that scale the same input alike then share its rounding, as a query, key and value do. */
  #sharedScales(scales: Float32Array, name: string): string {
    const same = this.#inputScales
      .get(scales.length)
      ?.find((known) => sameBytes(bytesOf(known.scales), bytesOf(scales)));
    if (!same) append(this.#inputScales, scales.length, { scales, name });
    return same?.name ?? name;
  }

  #alongLastAxis(list: NodeList, op: string, value: string): string {
    return this.opset < OPSET_WITH_AXES_AS_INPUT
      ? list.add(op, [value], { axes: [-1] })
      : list.add(op, [value, this.#integers([-1])]);
  }

  #as(list: NodeList, floats: string, dataType: number): string {
    return dataType === FLOAT ? floats : list.add('Cast', [floats], { to: dataType });
  }

  /** Flat, unless a shape is given. */
  #vector(name: string, shape = [this.#lengthOf(name)]): string {
    const vector = this.#vectors.get(name);
    if (vector) vector.shape ??= shape;
    return String(vector?.shape) === String(shape)
      ? name
      : this.#prologue.add('Reshape', [name, this.#integers(shape)]);
  }

  #column(name: string): string {
    return this.#vector(name, [this.#lengthOf(name), 1]);
  }

  #lengthOf(vector: string): number {
    return this.#vectors.get(vector)?.values.length ?? 0;
  }

  #integers(values: number[]): string {
    return this.#constant([values.length], BigInt64Array.from(values, BigInt));
  }

  #constant(shape: number[], values: TypedArray): string {
    const key = `${values.constructor.name} ${values}`;
    const name = this.#constants.get(key) ?? `int8/${this.#names++}`;
    if (!this.#constants.has(key)) this.#initializers.push(newTensor(name, shape, values));
    this.#constants.set(key, name);
    return name;
  }
}
