// Takes a matrix through the C++ codec, a tile at a time.

import { allocateBytes, bytesOf, MIB } from '../base/bytes.js';
import { BATCH_BYTES, copyRows, inRuns } from './batches.js';
import { withWasm } from './wasm.js';

export const CODE_BYTES = { CM: 1, CM2: 2, CM3: 1 } as const;
export type CompressedFormat = keyof typeof CODE_BYTES;
export const COLUMN_HEADER_BYTES = 8;

export const compressedBytes = (format: CompressedFormat, rows: number, cols: number) =>
  cols * (rows * CODE_BYTES[format] + (format === 'CM' ? COLUMN_HEADER_BYTES : 0));

export interface Coded {
  format: CompressedFormat;
  min: number;
  range: number;
  rows: number;
  cols: number;
  /** What follows the header. */
  data: Uint8Array;
}

const TILE_VALUES = MIB / 2;

/** Also refuses NaN and infinity, even where the range is `fixed`. */
export function findRange(
  values: Float32Array,
  fixed?: readonly [number, number],
): readonly [min: number, range: number] {
  return withWasm((wasm) => {
    const bounds = wasm.put(Float32Array.of(Infinity, -Infinity));
    inRuns(values.length, BATCH_BYTES / 4, (start, count) =>
      wasm.scope(() =>
        wasm.check(
          wasm.kernels.kaldiWidenBounds(
            wasm.put(values.subarray(start, start + count)),
            count,
            bounds,
          ),
        ),
      ),
    );
    if (fixed) return fixed;
    wasm.check(wasm.kernels.kaldiRange(bounds, bounds));
    const [min, range] = new Float32Array(wasm.heap.buffer, bounds, 2);
    return [min, range];
  });
}

export function encodeMatrix(values: Float32Array, matrix: Omit<Coded, 'data'>): Coded {
  const { format, min, range, rows, cols } = matrix;
  const data = allocateBytes(compressedBytes(format, rows, cols));
  const width = CODE_BYTES[format];
  const encodeRun = (start: number, count: number) =>
    withWasm((wasm) => {
      const codes = wasm.allocate(count * width);
      wasm.kernels.kaldiEncodeUniform(
        min,
        range,
        wasm.put(values.subarray(start, start + count)),
        count,
        width,
        codes,
      );
      data.set(wasm.view(codes, count * width), start * width);
    });
  const encodeColumns = (first: number, count: number) =>
    withWasm((wasm) => {
      const [band, headers, codes] = [4 * rows, COLUMN_HEADER_BYTES, rows].map((size) =>
        wasm.allocate(size * count),
      );
      wasm.ensureFree(48 * rows); // The kernel's own copy of eight columns and their codes.
      copyRows(
        [bytesOf(values), 4 * first, 4 * cols],
        [wasm.heap, band, 4 * count],
        rows,
        4 * count,
      );
      wasm.kernels.kaldiEncodeColumns(min, range, band, rows, count, headers, codes);
      data.set(wasm.view(headers, COLUMN_HEADER_BYTES * count), COLUMN_HEADER_BYTES * first);
      data.set(wasm.view(codes, rows * count), COLUMN_HEADER_BYTES * cols + rows * first);
    });
  if (format === 'CM') inRuns(cols, Math.max(8, TILE_VALUES / rows), encodeColumns);
  else inRuns(values.length, BATCH_BYTES / 4, encodeRun);
  return { ...matrix, data };
}

/** Touches only the codes of the block. */
export function decodeBlock(
  coded: Coded,
  firstRow: number,
  rows: number,
  firstCol: number,
  cols: number,
): Float32Array {
  const { format, min, range, data } = coded;
  const width = CODE_BYTES[format];
  const out = allocateBytes(4 * rows * cols);
  const decodeTile = (row: number, height: number, col: number, count: number) =>
    withWasm((wasm) => {
      const [top, left] = [firstRow + row, firstCol + col];
      const [codes, values] = [width, 4].map((size) => wasm.allocate(size * height * count));
      if (format === 'CM') {
        const headers = wasm.put(
          data.subarray(COLUMN_HEADER_BYTES * left, COLUMN_HEADER_BYTES * (left + count)),
        );
        copyRows(
          [data, COLUMN_HEADER_BYTES * coded.cols + left * coded.rows + top, coded.rows],
          [wasm.heap, codes, height],
          count,
          height,
        );
        wasm.kernels.kaldiDecodeColumns(min, range, headers, codes, height, count, values);
      } else {
        copyRows(
          [data, (top * coded.cols + left) * width, coded.cols * width],
          [wasm.heap, codes, count * width],
          height,
          count * width,
        );
        wasm.kernels.kaldiDecodeUniform(min, range, codes, height * count, width, values);
      }
      copyRows(
        [wasm.heap, values, 4 * count],
        [out, 4 * (row * cols + col), 4 * cols],
        height,
        4 * count,
      );
    });
  inRuns(cols, 512, (col, count) =>
    inRuns(rows, TILE_VALUES / count, (row, height) => decodeTile(row, height, col, count)),
  );
  return new Float32Array(out.buffer);
}
