import { copyRows, inRuns, PIECE_BYTES } from '../engine/pieces.js';
import { withWasm } from '../engine/wasm.js';
import { checkInteger, checkOptions, invalid, overLimit } from '../errors.js';
import { bytesOf } from '../io/bytes.js';
import { allocateArray, bitsOf, codeOf, viewAs } from '../tensor/dtype.js';
import { type AroundAxis, around } from '../tensor/shape.js';
import { Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';

export interface ArgmaxOptions {
  /** Default: -1, the last. */
  axis?: number;
  keepDims?: boolean;
}

// kSelectionStateBytes in src/nn/select.h.
const STATE_BYTES = 16;
// Rows of a band are copied one by one, so they should not be shorter than this.
const BAND_BYTES = 8192;

/** The indices of the best `k` of each slice, as [outer, inner, k]. A `k` of 0 means argmax. */
function selectIndices(
  input: Tensor,
  { axis, outer, length, inner }: AroundAxis,
  k: number,
  smallest: boolean,
): Int32Array {
  if (length === 0) throw invalid(`axis ${axis} of input is empty`);
  if (length >= 2 ** 31) throw overLimit(`axis ${axis} of input is too long for int32 indices`);
  const { itemSize, dtype } = input;
  const from = bytesOf(input.data);
  const places = Math.max(1, k);
  const result = allocateArray('int32', outer * inner * places) as Int32Array;
  const piece = PIECE_BYTES / itemSize;
  const band = Math.max(
    1,
    Math.min(
      inner,
      Math.floor(Math.min(Math.max(BAND_BYTES / itemSize, piece / length), (8 * piece) / places)),
    ),
  );
  const rows = Math.min(length, Math.max(1, Math.floor(piece / band)));
  const slabs =
    band === inner ? Math.min(outer, Math.max(1, Math.floor(piece / (length * inner)))) : 1;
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
          wasm.kernels.selectStep(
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

/** The top `k` of each slice, as [outer, k, inner], or with `kLast` as [outer, inner, k]. */
export function selectTop(
  input: Tensor,
  view: AroundAxis,
  k: number,
  smallest: boolean,
  kLast = false,
) {
  const { outer, length, inner } = view;
  const found = k > 0 ? selectIndices(input, view, k, smallest) : new Int32Array();
  const indices = new Int32Array(found.length);
  const values = allocateArray(input.dtype, found.length);
  const [from, to] = [input.data, values].map((data) => viewAs(bitsOf(input.dtype), data));
  for (let slab = 0, at = 0; slab < outer && k > 0; slab++) {
    for (let column = 0; column < inner; column++) {
      for (let rank = 0; rank < k; rank++, at++) {
        const place = kLast ? at : (slab * k + rank) * inner + column;
        indices[place] = found[at];
        to[place] = from[(slab * length + found[at]) * inner + column];
      }
    }
  }
  return { values, indices };
}

function argBest(
  given: TensorLike,
  { axis = -1, keepDims = false }: ArgmaxOptions,
  smallest: boolean,
): Tensor {
  const input = toTensor('input', given);
  const view = around(input.shape, axis);
  return new Tensor(
    'int32',
    selectIndices(input, view, 0, smallest),
    input.shape.toSpliced(view.axis, 1, ...(keepDims ? [1] : [])),
  );
}

/** The int32 index of the largest value along an axis. The first of equals wins, and NaN never does. */
export const argmax = (input: TensorLike, options: ArgmaxOptions = {}): Tensor =>
  argBest(input, checkOptions(options), false);

/** As `argmax`, for the smallest value. */
export const argmin = (input: TensorLike, options: ArgmaxOptions = {}): Tensor =>
  argBest(input, checkOptions(options), true);

/** The best `k` along an axis: best first, equal values by lower index, NaN last. */
export function topk(
  input: TensorLike,
  k: number,
  options: { axis?: number; largest?: boolean } = {},
): { values: Tensor; indices: Tensor } {
  checkOptions(options);
  const { axis = -1, largest = true } = options;
  const tensor = toTensor('input', input);
  const view = around(tensor.shape, axis);
  const { values, indices } = selectTop(
    tensor,
    view,
    checkInteger('k', k, 0, view.length),
    !largest,
  );
  const shape = tensor.shape.with(view.axis, k);
  return {
    values: new Tensor(tensor.dtype, values, shape),
    indices: new Tensor('int32', indices, shape),
  };
}
