// What the frame encoder is told about the bytes that it gets.

// In the order of Element in src/codec/encoders.h.
export const ELEMENTS = [
  'unknown',
  'plain',
  'int8',
  'int16',
  'int32',
  'int64',
  'float16',
  'bfloat16',
  'float32',
  'record',
] as const;
export type Element = (typeof ELEMENTS)[number];

/** A run of bytes of one kind. */
export interface Piece {
  size: number;
  element: Element;
  /** Elements in a row, or 0. */
  columns?: number;
  /** The sizes of a record's fields. */
  fields?: readonly number[];
  /** The grid's step, relative to the weights' spread. Absent for a piece that stays exact. */
  step?: number;
  /** Values in a convolution kernel, if they lie together. */
  taps?: number;
}
