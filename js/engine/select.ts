// argmax and top-k of flat arrays.
import { bytesOf } from '../base/bytes.js';
import { allocateArray, codeOf, type DType, type TypedArray } from '../base/dtype.js';
import { invalid, overLimit } from '../base/errors.js';
import { BATCH_BYTES, copyRows, inRuns } from './batches.js';
import { withWasm } from './wasm.js';

// kSelectionStateBytes in src/nn/select.h.
const STATE_BYTES = 16;
// Rows of a band are copied one by one, so they should not be shorter than this.
const BAND_BYTES = 8192;

/** The indices of the best `k` of each slice, as [outer, inner, k]. A `k` of 0 means argmax. */
export function selectIndices(
  input: { dtype: DType; itemSize: number; data: TypedArray },
  { axis, outer, length, inner }: Record<'axis' | 'outer' | 'length' | 'inner', number>,
  k: number,
  smallest: boolean,
): Int32Array {
  if (length === 0) throw invalid(`axis ${axis} of input is empty`);
  if (length >= 2 ** 31) throw overLimit(`axis ${axis} of input is too long for int32 indices`);
  const { itemSize, dtype } = input;
  const from = bytesOf(input.data);
  const places = Math.max(1, k);
  const result = allocateArray('int32', outer * inner * places) as Int32Array;
  const batch = BATCH_BYTES / itemSize;
  const band = Math.max(
    1,
    Math.min(
      inner,
      Math.floor(Math.min(Math.max(BAND_BYTES / itemSize, batch / length), (8 * batch) / places)),
    ),
  );
  const rows = Math.min(length, Math.max(1, Math.floor(batch / band)));
  const slabs =
    band === inner ? Math.min(outer, Math.max(1, Math.floor(batch / (length * inner)))) : 1;
  return withWasm((wasm) => {
    const values = wasm.allocate(slabs * rows * band * itemSize);
    const [state, indices] = [STATE_BYTES, 4].map((size) =>
      wasm.allocate(slabs * band * places * size),
    );
    inRuns(outer, slabs, (slab, slabCount) =>
      inRuns(inner, band, (column, width) => {
        inRuns(length, rows, (first, count) => {
          const start = ((slab * length + first) * inner + column) * itemSize;
          copyRows(
            [from, start, inner * itemSize],
            [wasm.heap, values, width * itemSize],
            slabCount * count,
            width * itemSize,
          );
          wasm.kernels.selectBatch(
            codeOf(dtype),
            values,
            slabCount,
            count,
            width,
            first,
            length,
            smallest,
            k,
            state,
            indices,
          );
        });
        result.set(
          new Int32Array(wasm.heap.buffer, indices, slabCount * width * places),
          (slab * inner + column) * places,
        );
      }),
    );
    return result;
  });
}

/** Fills `rows` with Caffe's output for the top `k` of each slice. */
export function writeCaffeRows(
  top: { values: Float32Array; indices: Int32Array; k: number },
  { places, withValues, threshold }: { places: number; withValues: boolean; threshold: number },
  rows: Uint8Array,
): void {
  const { k } = top;
  const rowBytes = 4 * places * (withValues ? 2 : 1);
  inRuns(rows.length / rowBytes, BATCH_BYTES / rowBytes, (start, slices) =>
    withWasm((wasm) => {
      const [values, indices] = [top.values, top.indices].map((all) =>
        wasm.put(all.subarray(start * k, (start + slices) * k)),
      );
      const out = wasm.allocate(slices * rowBytes);
      wasm.kernels.writeCaffeRows(values, indices, slices, k, places, withValues, threshold, out);
      rows.set(wasm.view(out, slices * rowBytes), start * rowBytes);
    }),
  );
}
