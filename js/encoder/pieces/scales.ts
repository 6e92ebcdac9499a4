// What bare codes are multiplied by, and how a lowered model names it.

/** A weight is its code, times its row's scale and its column's, plus its column's offset. */
export interface Scales {
  /** Codes in blocks have one for each block of each row. */
  rowScales: Float32Array;
  /** A stack of matrices has those of one after the other's. */
  columnScales: Float32Array;
  offsets?: Float32Array;
}

/** Behind the name of the codes. Where the model has that name itself, underscores follow. */
export const SUFFIXES = { rowScales: '/rows', columnScales: '/columns', offsets: '/offsets' };

/** Codes of the type uint8 count from here. */
export const UNSIGNED_ZERO = 128;
