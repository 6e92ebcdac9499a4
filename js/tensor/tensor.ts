import { bytesOf, isArrayBuffer, tagOf, utf8 } from '../base/bytes.js';
import {
  type ArrayOf,
  checkDType,
  type DType,
  dtypeOfArray,
  holds,
  isDType,
  itemSizeOf,
  type TypedArray,
  viewAs,
} from '../base/dtype.js';
import { invalid, TensorpressError, unsupported } from '../base/errors.js';
import { checksumOf } from '../engine/decoder.js';
import { castArray, hashValues, valuesEqual } from '../engine/values.js';
import {
  arrayFrom,
  defaultTypeOf,
  flatten,
  type NestedArray,
  nest,
  type Scalar,
  scalarsOf,
} from './lists.js';
import { valuesText } from './print.js';
import { checkShape, type Shape, sameShape, shapeText, sizeOfShape } from './shape.js';
import { checkByteLength, Storage } from './storage.js';

/** A tensor of onnxruntime-web or transformers.js. */
export interface ForeignTensor {
  readonly type: string;
  readonly dims: readonly number[];
  readonly data: unknown;
  readonly location?: string;
}

/** A bare typed array counts as a vector. */
export type TensorLike = Tensor | TypedArray | ForeignTensor;

type Loadable = { getData?(): Promise<ArrayBufferView>; ort_tensor?: Loadable };

const PRINTED_BELOW = 30;
// Random, so that tensors of different threads differ too.
const ID_PREFIX = `T${Math.random().toString(36).slice(2, 8)}-`;
let tensorsMade = 0;

const isForeign = (value: unknown): value is ForeignTensor =>
  typeof value === 'object' &&
  typeof (value as ForeignTensor | null)?.type === 'string' &&
  Array.isArray((value as ForeignTensor).dims);

function arrayOf(dtype: DType, data: unknown, shape: Shape | undefined): TypedArray {
  if (isArrayBuffer(data)) {
    const bytes = bytesOf(data);
    checkByteLength(
      'data',
      data.byteLength,
      dtype,
      shape ? sizeOfShape(shape) : Math.ceil(data.byteLength / itemSizeOf(dtype)),
    );
    return viewAs(dtype, bytes);
  }
  if (Array.isArray(data)) return arrayFrom(flatten(data).values, dtype);
  const own = dtypeOfArray(data);
  if (!own)
    throw invalid(`data must be an ArrayBuffer, a typed array or an array, not ${tagOf(data)}`);
  const array = data as TypedArray;
  if (array.length === 0) bytesOf(array); // A detached array would pass for an empty one.
  if (holds(array, dtype)) return array;
  return own === dtype ? viewAs(dtype, array) : castArray(viewAs(own, array), own, dtype);
}

export class Tensor<D extends DType = DType> {
  #id = ID_PREFIX + ++tensorsMade;
  #shape: Shape;
  #storage: Storage;

  /** Wraps raw bytes or an array of its own type, and converts anything else by value. */
  constructor(
    dtype: D,
    data: ArrayBuffer | TypedArray | readonly Scalar[],
    shape?: readonly number[],
  );
  /** @internal */
  constructor(dtype: D, data: Storage, shape: readonly number[]);
  constructor(dtype: D, data: unknown, shape?: readonly number[]) {
    const checked = shape === undefined ? undefined : checkShape(shape);
    const array = data instanceof Storage ? undefined : arrayOf(checkDType(dtype), data, checked);
    this.#storage = array ? new Storage(dtype, array.length, array) : (data as Storage);
    this.#shape = checked ?? Object.freeze([this.size]);
    if (sizeOfShape(this.#shape) !== this.size) {
      throw invalid(
        `data has ${this.size} values, but shape ${shapeText(this.#shape)} needs ${sizeOfShape(this.#shape)}`,
      );
    }
  }

  /** Allocates at first use. */
  static zeros<D extends DType>(dtype: D, shape: readonly number[]): Tensor<D> {
    return new Tensor(dtype, new Storage(checkDType(dtype), sizeOfShape(checkShape(shape))), shape);
  }

  /** A tensor whose data is elsewhere until `sync()`. */
  static deferred<D extends DType>(
    dtype: D,
    shape: readonly number[],
    load: () => Promise<ArrayBufferView>,
  ): Tensor<D> {
    if (typeof load !== 'function') throw invalid('load must be a function');
    return new Tensor(
      dtype,
      new Storage(checkDType(dtype), sizeOfShape(checkShape(shape)), load),
      shape,
    );
  }

  /** Numbers default to float32, bigints to int64 and booleans to bool. */
  static from<D extends DType>(value: Scalar | NestedArray | TensorLike, dtype: D): Tensor<D>;
  static from(value: Scalar | NestedArray | TensorLike, dtype?: DType): Tensor;
  static from(value: Scalar | NestedArray | TensorLike, dtype?: DType): Tensor {
    const own = dtypeOfArray(value);
    if (own) return new Tensor(dtype ?? own, value as TypedArray);
    if (value instanceof Tensor) return value.#as(dtype);
    if (isForeign(value)) return Tensor.#adopt(value).#as(dtype);
    const { values, shape } = flatten(value);
    const type = checkDType(dtype ?? defaultTypeOf(values));
    return new Tensor(type, arrayFrom(values, type), shape);
  }

  static #adopt(foreign: ForeignTensor & Loadable): Tensor {
    const { type, dims, location = 'cpu' } = foreign;
    if (!isDType(type)) throw unsupported(`a Tensor can't hold ${type}`);
    const owner = foreign.ort_tensor ?? foreign;
    if (location.startsWith('cpu') || !owner.getData)
      return new Tensor(type, foreign.data as TypedArray, dims);
    return Tensor.deferred(type, dims, owner.getData.bind(owner));
  }

  get id(): string {
    return this.#id;
  }
  get dtype(): DType {
    return this.#storage.dtype;
  }
  get shape(): readonly number[] {
    return this.#shape;
  }
  get ndim(): number {
    return this.#shape.length;
  }
  get size(): number {
    return this.#storage.size;
  }
  get itemSize(): number {
    return itemSizeOf(this.dtype);
  }
  get byteLength(): number {
    return this.size * this.itemSize;
  }
  /** float16 and bfloat16 give their bits, in a Uint16Array. */
  get data(): ArrayOf<D> {
    return this.#storage.data as ArrayOf<D>;
  }

  /** @internal */
  get storage(): Storage {
    return this.#storage;
  }

  async sync(): Promise<this> {
    await this.#storage.sync();
    return this;
  }

  /** Always a copy. */
  cast<To extends DType>(dtype: To): Tensor<To> {
    const { written } = this.#storage;
    return written
      ? new Tensor(dtype, castArray(written, this.dtype, checkDType(dtype)), this.shape)
      : Tensor.zeros(dtype, this.shape);
  }

  /** Shares the data. One size may be -1. */
  reshape(shape: readonly number[]): Tensor<D> {
    const open = Array.isArray(shape) ? shape.indexOf(-1) : -1;
    const fixed = checkShape(open < 0 ? shape : shape.with(open, 1));
    const left = this.size / sizeOfShape(fixed);
    if (open < 0 ? sizeOfShape(fixed) !== this.size : !Number.isInteger(left)) {
      throw invalid(`shape ${shapeText(shape)} does not fit ${this.size} values`);
    }
    return new Tensor(this.dtype as D, this.#storage, open < 0 ? fixed : fixed.with(open, left));
  }

  clone(): Tensor<D> {
    return this.cast(this.dtype as D);
  }

  /** Takes over the other's type, shape, storage and id, with no copy. */
  assign(other: TensorLike): this {
    const from = toTensor('other', other);
    this.#id = from.#id;
    this.#shape = from.#shape;
    this.#storage = from.#storage;
    return this;
  }

  /** The same type, shape and storage. */
  same(other: TensorLike): boolean {
    const that = toTensor('other', other);
    return this.#alike(that) && this.#storage.same(that.#storage);
  }

  /** The same type, shape and values. NaN differs from NaN, and 0 equals -0. */
  equals(other: TensorLike): boolean {
    const that = toTensor('other', other);
    if (!this.#alike(that)) return false;
    const [a, b] = [this.#storage.written, that.#storage.written].filter(
      (data) => data !== undefined,
    );
    return a === undefined || valuesEqual(this.dtype, a, b);
  }

  /** 32 bits, alike for equal tensors. */
  hash(): number {
    const { written } = this.#storage;
    const values = written ? hashValues(this.dtype, written) : 0n;
    return Number(BigInt.asUintN(32, checksumOf(utf8(this.dtype + shapeText(this.shape)), values)));
  }

  toArray(): NestedArray | Scalar {
    return nest(scalarsOf(this.data, this.dtype), this.shape);
  }

  /** Shape and type, and the values if there are fewer than 30. */
  toString(): string {
    const values = this.size < PRINTED_BELOW && this.#valuesText(false);
    return `Tensor(shape=${shapeText(this.shape)}, dtype=${this.dtype}${values ? `, value=${values}` : ''})`;
  }

  /** @internal */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Tensor(shape=${shapeText(this.shape)}, dtype=${this.dtype})\n${this.#valuesText(true) ?? '(not loaded)'}`;
  }

  #valuesText(lines: boolean): string | undefined {
    try {
      return valuesText(this.#storage.written, this.dtype, this.shape, lines);
    } catch (error) {
      if (error instanceof TensorpressError) return undefined; // Printing must work on any tensor.
      throw error;
    }
  }

  #alike(other: Tensor): boolean {
    return this.dtype === other.dtype && sameShape(this.shape, other.shape);
  }

  #as(dtype = this.dtype): Tensor {
    if (dtype === this.dtype) return this.reshape(this.shape);
    if (this.#storage.ready) return this.cast(dtype);
    return Tensor.deferred(dtype, this.shape, async () => (await this.sync()).cast(dtype).data);
  }
}

/** For an argument called `name`. */
export function toTensor(name: string, value: TensorLike): Tensor {
  if (value instanceof Tensor) return value;
  if (dtypeOfArray(value) || isForeign(value)) return Tensor.from(value);
  throw invalid(`${name} must be a Tensor or a typed array, not ${tagOf(value)}`);
}

/** The values as float32, with no copy if they are that already. */
export const floatsOf = (tensor: Tensor) =>
  (tensor.dtype === 'float32' ? tensor : tensor.cast('float32')).data as Float32Array;
