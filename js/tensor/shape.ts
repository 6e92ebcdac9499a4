import { checkInteger, invalid, overLimit } from '../base/errors.js';
import { MAX_RANK } from '../base/limits.js';

export type Shape = readonly number[];

export const sizeOfShape = (shape: Shape) =>
  shape.includes(0) ? 0 : shape.reduce((product, size) => product * size, 1);

export const shapeText = (shape: Shape) => `[${shape.join(', ')}]`;

export const sameShape = (a: Shape, b: Shape) =>
  a.length === b.length && a.every((size, i) => size === b[i]);

/** Returns a frozen copy. */
export function checkShape(shape: Shape): Shape {
  if (!Array.isArray(shape)) throw invalid('shape must be an array of integers');
  if (shape.length > MAX_RANK) throw overLimit(`shape has more than ${MAX_RANK} dimensions`);
  const copy = Array.from(shape, (size, i) => checkInteger(`shape[${i}]`, size, 0) + 0);
  if (sizeOfShape(copy) > 2 ** 50) throw invalid(`shape ${shapeText(copy)} overflows`);
  return Object.freeze(copy);
}

/** A tensor seen as [outer, length, inner] around one axis. */
export interface AroundAxis {
  axis: number;
  outer: number;
  length: number;
  inner: number;
}

export function around(shape: Shape, given: number): AroundAxis {
  if (shape.length === 0) throw invalid('input is a scalar, which has no axis');
  const axis =
    (checkInteger('axis', given, -shape.length, shape.length - 1) + shape.length) % shape.length;
  return {
    axis,
    outer: sizeOfShape(shape.slice(0, axis)),
    length: shape[axis],
    inner: sizeOfShape(shape.slice(axis + 1)),
  };
}
