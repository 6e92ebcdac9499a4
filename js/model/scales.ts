// What the integer weights of a lowered model are multiplied by, and how the model names it.

import { groupBy } from '../base/collections.js';
import type { TensorEntry } from '../formats/format.js';

/** A weight is its code, times its row's scale and its column's, plus its column's offset. */
export interface Scales {
  /** Codes in blocks have one for each block of each row. */
  rowScales: Float32Array;
  /** A stack of matrices has those of one after the other's, unless its codes are in blocks. */
  columnScales: Float32Array;
  offsets?: Float32Array;
}

/** Behind the name of the codes. Where the model has that name itself, underscores follow. */
export const SUFFIXES = { rowScales: '/rows', columnScales: '/columns', offsets: '/offsets' };

/** Codes of the type uint8 count from here. */
export const UNSIGNED_ZERO = 128;

/** From the name of the codes to the tensors that hold their scales. */
export type ScaleFinder<T> = (codes: string) => Record<keyof Scales, T | undefined>;

export function scaleFinder<T>(
  tensors: readonly T[],
  nameOf: (tensor: T) => string,
): ScaleFinder<T> {
  const vectors = tensors.filter((tensor) => /\/(rows|columns|offsets)_*$/.test(nameOf(tensor)));
  const byStem = groupBy(vectors, (tensor) => nameOf(tensor).replace(/(?<=s)_+$/, ''));
  const longestAt = (stem: string) =>
    byStem.get(stem)?.reduce((a, b) => (nameOf(b).length >= nameOf(a).length ? b : a));
  return (codes) => ({
    rowScales: longestAt(codes + SUFFIXES.rowScales),
    columnScales: longestAt(codes + SUFFIXES.columnScales),
    offsets: longestAt(codes + SUFFIXES.offsets),
  });
}

/** Such codes have the shape [outputs, blocks, bytes of a block]. */
export const areInBlocks = (codes: TensorEntry, rowScales: TensorEntry) =>
  codes.shape.length === 3 && rowScales.shape.length === 2;
