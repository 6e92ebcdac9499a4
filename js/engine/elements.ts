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
  /** Set for a piece of a weight that keeps the block that it had in an earlier version. */
  earlier?: { block: Uint8Array; restored: Uint8Array; distortion: Distortion };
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
  shares: Float32Array;
  /** Where the inputs are rows: the errors of the whole tensor, which each piece adds its own to. */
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
  /** Of the whole tensor. With it, the shifts alone make the factors. */
  spread?: number;
  feedback?: Feedback;
  /** Set for codes that a model computes with. `offsets` are taken off each row first. */
  inBytes?: { avoidsTrellis: boolean; offsets?: Float32Array };
}
