// What the frame encoder is told about the bytes that it gets.

// In the order of Element in src/code/encoders.h.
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
  'uint8',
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
  /** The number of the region that it belongs to. */
  region?: number;
  /** Set for a piece of a weight. */
  usage?: Usage;
  /** The grid's step, relative to the weights' spread. Absent for a piece that stays exact. */
  step?: number;
  /** Set for a piece of a weight: its position among the tensor's bytes. */
  start?: number;
  /** Set for a piece of integer weights: the weights that they are made from. */
  original?: { bytes: Uint8Array; element: Element };
  /** Set for a piece of a weight that stays what it was in an earlier version. */
  earlier?: { block?: Uint8Array; restored: Uint8Array; distortion: Distortion };
}

export interface Distortion {
  /** Sums of squares. */
  signal: number;
  noise: number;
  medianStep: number;
}

/** As in src/quantize/feedback.h. */
export interface Feedback {
  inputs: number;
  couplings: Float32Array;
  order?: Int32Array;
  /** Where the inputs are the rows of several pieces: the errors of the whole tensor, which each piece adds its own to. */
  carried?: { errors: Float32Array; firstInput: number };
}

/** How much coarser than usual each line's step is, four to an octave. */
export interface Shifts {
  rowShifts?: Int8Array;
  columnShifts?: Int8Array;
}

/** What is known of how a matrix is used. */
export interface Usage extends Shifts {
  outputsAreColumns: boolean;
  /** Values in a convolution kernel, if they lie together; or 0. */
  taps: number;
  /** Set where a small output matters as much as a large one. */
  outputsAreEqual?: boolean;
  /** Set for int8 weights that may not become −128. */
  isSymmetric?: boolean;
  /** Of the whole tensor. With it, the shifts alone make the factors. */
  spread?: number;
  feedback?: Feedback;
  /** Taken off each row first. */
  offsets?: Float32Array;
  /** Set for integer weights, of which nothing is predicted. */
  grid?: FixedGrid;
}

/** As in src/quantize/usage.h. */
export interface FixedGrid {
  unit: number;
  largestCode: number;
  isOnTrellis: boolean;
  block?: number;
}

export const LARGEST_NIBBLE = 7;
export const isNibbles = (grid?: FixedGrid) => grid?.largestCode === LARGEST_NIBBLE;
