import { tagOf } from './bytes.js';
import { checkChoice, overLimit } from './errors.js';

export type DType =
  | 'bool'
  | 'int8'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'uint8'
  | 'uint16'
  | 'uint32'
  | 'uint64'
  | 'float16'
  | 'bfloat16'
  | 'float32'
  | 'float64';

export type TypedArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

interface ArraysByType {
  bool: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
}

/** The array that holds values of this type. */
export type ArrayOf<D extends DType> = ArraysByType[D];

interface ArrayType {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, offset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

// In the order of DType in src/tensor/dtype.h.
const ARRAYS: Record<DType, ArrayType> = {
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};
const DTYPES = Object.keys(ARRAYS) as DType[];

export const isDType = (name: string): name is DType => DTYPES.includes(name as DType);
export const checkDType = (dtype: unknown) => checkChoice('dtype', dtype, DTYPES);
export const codeOf = (dtype: DType) => DTYPES.indexOf(dtype);
export const itemSizeOf = (dtype: DType) => ARRAYS[dtype].BYTES_PER_ELEMENT;
/** The unsigned type of the same size. Copying through it keeps NaN payloads. */
export const bitsOf = (dtype: DType) => `uint${8 * itemSizeOf(dtype)}` as DType;
export const isHalf = (dtype: DType) => dtype === 'float16' || dtype === 'bfloat16';

/** Whether `array` is the kind that holds this type's bits. */
export const holds = (array: ArrayBufferView, dtype: DType) => tagOf(array) === ARRAYS[dtype].name;

/** The type of a typed array's values. Undefined for anything else. */
export function dtypeOfArray(array: unknown): DType | undefined {
  if (!ArrayBuffer.isView(array)) return undefined;
  const name = tagOf(array)
    .replace(/^Big|(Clamped)?Array$/g, '')
    .toLowerCase();
  return isDType(name) ? name : undefined;
}

export function allocateArray(dtype: DType, length: number): TypedArray {
  try {
    return new ARRAYS[dtype](length);
  } catch {
    throw overLimit(`${length} values of ${dtype} do not fit in one buffer`);
  }
}

/** The same bytes as values of `dtype`; a copy only if they are not aligned. */
export function viewAs(dtype: DType, view: ArrayBufferView): TypedArray {
  const size = itemSizeOf(dtype);
  const { buffer, byteOffset, byteLength } = view;
  if (byteOffset % size === 0) return new ARRAYS[dtype](buffer, byteOffset, byteLength / size);
  return new ARRAYS[dtype](buffer.slice(byteOffset, byteOffset + byteLength), 0, byteLength / size);
}
