import type { DType, TypedArray } from '../base/dtype.js';
import { type Scalar, scalarsOf } from './lists.js';
import { type Shape, sizeOfShape } from './shape.js';

// NumPy's defaults.
const ABRIDGE_ABOVE = 1000;
const EDGE_ITEMS = 3;

/** The fewest digits that read back as the same value. */
function scalarText(value: Scalar, dtype: DType): string {
  if (Object.is(value, -0)) return '-0';
  if (
    typeof value !== 'number' ||
    dtype === 'float64' ||
    Number.isInteger(value) ||
    !Number.isFinite(value)
  )
    return String(value);
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
}

/** On one line, or with a line for each row. `data` is undefined for zeros that were never allocated. */
export function valuesText(
  data: TypedArray | undefined,
  dtype: DType,
  shape: Shape,
  lines: boolean,
): string {
  const size = sizeOfShape(shape);
  if (size === 0) return '[]';
  const textAt = (at: number) =>
    data
      ? scalarText(scalarsOf(data.subarray(at, at + 1), dtype)[0], dtype)
      : dtype === 'bool'
        ? 'false'
        : '0';
  const print = (depth: number, at: number): string => {
    if (depth === shape.length) return textAt(at);
    const length = shape[depth];
    const stride = sizeOfShape(shape.slice(depth + 1));
    const run = (from: number, count: number) =>
      Array.from({ length: count }, (_, i) => print(depth + 1, at + (from + i) * stride));
    const abridged = size > ABRIDGE_ABOVE && length > 2 * EDGE_ITEMS;
    const items = abridged
      ? [...run(0, EDGE_ITEMS), '...', ...run(length - EDGE_ITEMS, EDGE_ITEMS)]
      : run(0, length);
    const inner = shape.length - depth - 1;
    return `[${items.join(lines && inner > 0 ? `,${'\n'.repeat(inner)}${' '.repeat(depth + 1)}` : ', ')}]`;
  };
  return print(0, 0);
}
