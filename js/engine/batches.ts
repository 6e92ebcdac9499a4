// Large arrays go through wasm in batches, which stay in cache and keep its memory small.
import { KIB } from '../base/bytes.js';

export const BATCH_BYTES = 128 * KIB;

/** Calls `visit` for consecutive runs of at most `most` that cover `total`. */
export function inRuns(
  total: number,
  most: number,
  visit: (start: number, count: number) => void,
): void {
  const length = Math.max(1, Math.floor(most));
  for (let start = 0; start < total; start += length) visit(start, Math.min(length, total - start));
}

/** Rows of bytes: where the first starts, and how far apart they are. */
export type Rows = [bytes: Uint8Array, start: number, stride: number];

export function copyRows(
  [from, fromStart, fromStride]: Rows,
  [to, toStart, toStride]: Rows,
  rows: number,
  rowBytes: number,
): void {
  if (rows > 1 && fromStride === rowBytes && toStride === rowBytes) {
    to.set(from.subarray(fromStart, fromStart + rows * rowBytes), toStart);
    return;
  }
  for (let row = 0, a = fromStart, b = toStart; row < rows; row++, a += fromStride, b += toStride) {
    // A view costs more than copying a few bytes one by one.
    if (rowBytes > 32) to.set(from.subarray(a, a + rowBytes), b);
    else for (let i = 0; i < rowBytes; i++) to[b + i] = from[a + i];
  }
}
