// Between JavaScript's nested arrays and flat typed ones.

import { allocateArray, type DType, dtypeOfArray, isHalf, type TypedArray } from '../base/dtype.js';
import { invalid, overLimit } from '../base/errors.js';
import { MAX_RANK } from '../base/limits.js';
import { castArray } from '../engine/values.js';
import { type Shape, shapeText } from './shape.js';

export type Scalar = number | bigint | boolean;
export type NestedArray = (Scalar | NestedArray)[];

const DEFAULT_TYPES: Record<string, DType> = {
  number: 'float32',
  bigint: 'int64',
  boolean: 'bool',
};
const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || dtypeOfArray(value) !== undefined;

export function flatten(value: unknown): { values: Scalar[]; shape: number[] } {
  const shape: number[] = [];
  for (let level = value; isList(level); level = level[0]) {
    if (shape.push(level.length) > MAX_RANK)
      throw overLimit(`data is nested more than ${MAX_RANK} deep`);
  }
  const values: Scalar[] = [];
  const visit = (item: unknown, depth: number): void => {
    if (isList(item) ? item.length !== shape[depth] : depth < shape.length) {
      throw invalid(`data is ragged: its first entries have the shape ${shapeText(shape)}`);
    }
    if (isList(item)) for (let i = 0; i < item.length; i++) visit(item[i], depth + 1);
    else if ((typeof item) in DEFAULT_TYPES) values.push(item as Scalar);
    else
      throw invalid(
        `data must hold numbers, bigints or booleans, not ${item === null ? 'null' : typeof item}`,
      );
  };
  visit(value, 0);
  return { values, shape };
}

export const defaultTypeOf = (values: Scalar[]): DType =>
  DEFAULT_TYPES[
    ['number', 'bigint', 'boolean'].find((kind) => values.some((value) => typeof value === kind)) ??
      'number'
  ];

function fromBigInts(values: Scalar[], dtype: DType): TypedArray {
  const integers = values.map(BigInt);
  const type = integers.some((value) => value < 0n) ? 'int64' : 'uint64';
  const array = (type === 'int64' ? BigInt64Array : BigUint64Array).from(integers);
  if (integers.some((value, i) => value !== array[i]))
    throw invalid('the bigints of data do not fit in 64 bits');
  return dtype === 'int64' ? new BigInt64Array(array.buffer) : castArray(array, type, dtype);
}

export function arrayFrom(values: Scalar[], dtype: DType): TypedArray {
  const whole = (value: Scalar) => typeof value !== 'number' || Number.isInteger(value);
  if (values.some((value) => typeof value === 'bigint') && values.every(whole))
    return fromBigInts(values, dtype);
  const numbers = values.map(Number);
  if (dtype === 'bool') return Uint8Array.from(numbers, (value) => Number(value !== 0));
  if (!isHalf(dtype) && !dtype.endsWith('int64')) {
    // Where JavaScript's own conversion agrees with ours, no wasm is needed.
    const array = allocateArray(dtype, numbers.length) as Float64Array;
    array.set(numbers);
    if (dtype.startsWith('float') || numbers.every((value, i) => value === array[i])) return array;
  }
  return castArray(Float64Array.from(numbers), 'float64', dtype);
}

/** Values as JavaScript has them: 16-bit floats as numbers, and bools as booleans. */
export function scalarsOf(data: TypedArray, dtype: DType): Scalar[] {
  const values = Array.from<Scalar>(isHalf(dtype) ? castArray(data, dtype, 'float32') : data);
  return dtype === 'bool' ? values.map(Boolean) : values;
}

export function nest(values: Scalar[], shape: Shape): NestedArray | Scalar {
  let next = 0;
  const build = (depth: number): NestedArray | Scalar =>
    depth === shape.length
      ? values[next++]
      : Array.from({ length: shape[depth] }, () => build(depth + 1));
  return build(0);
}
