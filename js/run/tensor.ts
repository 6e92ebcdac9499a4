import { tagOf } from '../base/bytes.js';
import {
  type ArrayOf,
  allocateArray,
  type DType,
  dtypeOfArray,
  holds,
  isDType,
  type TypedArray,
  viewAs,
} from '../base/dtype.js';
import { invalid, messageOf, shown, unsupported } from '../base/errors.js';
import { sameShape, shapeText, sizeOfShape } from '../tensor/shape.js';
import type { Held } from './held.js';

export type TensorType = Exclude<DType, 'bfloat16'>;

/** A `Tensor`, or one of onnxruntime. */
export interface TensorLike {
  readonly type: string;
  readonly data: unknown;
  readonly dims: readonly number[];
}

type Values = TypedArray | readonly number[] | readonly bigint[] | readonly boolean[];

/** @internal */
export function checkType(type: unknown): TensorType {
  if (typeof type === 'string' && isDType(type) && type !== 'bfloat16') return type;
  if (/^(string|u?int4)$/.test(shown(type)))
    throw unsupported(`tensors of ${type} are not supported`);
  throw invalid(`there is no type of tensor ${shown(type)}`);
}

/** @internal */
export function checkData(type: TensorType, data: unknown): TypedArray {
  if (ArrayBuffer.isView(data)) {
    if (holds(data, type)) return data as TypedArray;
    if (dtypeOfArray(data) === type) return viewAs(type, data);
  }
  if (!Array.isArray(data) || type === 'float16')
    throw invalid(
      `the data of a ${type} tensor must be a ${tagOf(allocateArray(type, 0))}, not ${tagOf(data)}`,
    );
  const array = allocateArray(type, data.length);
  try {
    array.set((type.endsWith('int64') ? data.map(BigInt) : data) as never);
  } catch (error) {
    throw invalid(`the data does not suit ${type}: ${messageOf(error)}`);
  }
  return array;
}

/** @internal */
export function checkDims(dims: unknown, length: number): readonly number[] {
  if (!Array.isArray(dims) || !dims.every((size) => Number.isSafeInteger(size) && size >= 0))
    throw invalid(`dims must be an array of sizes, not ${shown(dims)}`);
  if (sizeOfShape(dims) !== length)
    throw invalid(
      `dims of ${shapeText(dims)} need ${sizeOfShape(dims)} values, but the data has ${length}`,
    );
  return dims;
}

interface Lazy {
  held: Held;
  /** As the run gave it. Libraries write to `dims`. */
  shape: readonly number[];
}

/** As onnxruntime-web's. The data of a float16 tensor is a `Uint16Array` of its bits. */
export class Tensor<T extends TensorType = TensorType> {
  readonly type: T;
  dims: readonly number[];
  readonly size: number;
  #data: TypedArray | undefined;
  #lazy: Lazy | undefined;

  constructor(type: T, data: Values, dims?: readonly number[]);
  constructor(data: TypedArray | readonly boolean[], dims?: readonly number[]);
  constructor(...given: unknown[]) {
    const inferred =
      Array.isArray(given[0]) && typeof given[0][0] === 'boolean' ? 'bool' : dtypeOfArray(given[0]);
    const [type, data, dims] = inferred ? [inferred, ...given] : given;
    this.type = checkType(type) as T;
    this.#data = checkData(this.type, data);
    this.size = this.#data.length;
    this.dims = checkDims(dims ?? [this.size], this.size);
  }

  /** @internal An output whose values are still in wasm memory. */
  static of(held: Held): Tensor {
    const tensor = new Tensor(held.dtype as TensorType, allocateArray(held.dtype, 0));
    held.addReader();
    tensor.#data = undefined;
    tensor.#lazy = { held, shape: held.shape };
    return Object.assign(tensor, { dims: [...held.shape], size: sizeOfShape(held.shape) });
  }

  /** @internal Where its values are, if no one has read or changed them, and they are all of that. */
  static heldOf(tensor: TensorLike): Held | undefined {
    const lazy = #lazy in tensor ? (tensor as Tensor).#lazy : undefined;
    return lazy && lazy.shape === lazy.held.shape && sameShape(tensor.dims, lazy.shape)
      ? lazy.held
      : undefined;
  }

  get data(): ArrayOf<T> {
    this.#data ??= this.#lazy?.held.takeFor(this.#lazy.shape);
    this.#lazy = undefined;
    if (!this.#data) throw invalid('this tensor was disposed');
    return this.#data as ArrayOf<T>;
  }

  get location(): 'cpu' | 'none' {
    return this.#data || this.#lazy ? 'cpu' : 'none';
  }

  async getData(): Promise<ArrayOf<T>> {
    return this.data;
  }

  /** The two share their data. */
  reshape(dims: readonly number[]): Tensor<T> {
    return new Tensor(this.type, this.data, dims);
  }

  /** Never needed: it only frees the data sooner. */
  dispose(): void {
    this.#lazy?.held.dropReader();
    this.#lazy = this.#data = undefined;
  }
}
