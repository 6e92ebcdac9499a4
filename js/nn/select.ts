import { allocateArray, bitsOf, type DType, viewAs } from '../base/dtype.js';
import { checkInteger, checkOptions } from '../base/errors.js';
import { selectIndices } from '../engine/select.js';
import { type AroundAxis, around } from '../tensor/shape.js';
import { Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';

export interface ArgmaxOptions {
  /** Default: -1, the last. */
  axis?: number;
  keepDims?: boolean;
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
): Tensor<'int32'> {
  const input = toTensor('input', given);
  const view = around(input.shape, axis);
  return new Tensor(
    'int32',
    selectIndices(input, view, 0, smallest),
    input.shape.toSpliced(view.axis, 1, ...(keepDims ? [1] : [])),
  );
}

/** The int32 index of the largest value along an axis. The first of equals wins, and NaN never does. */
export const argmax = (input: TensorLike, options: ArgmaxOptions = {}): Tensor<'int32'> =>
  argBest(input, checkOptions(options, ['axis', 'keepDims']), false);

/** As `argmax`, for the smallest value. */
export const argmin = (input: TensorLike, options: ArgmaxOptions = {}): Tensor<'int32'> =>
  argBest(input, checkOptions(options, ['axis', 'keepDims']), true);

/** The best `k` along an axis: best first, equal values by lower index, NaN last. */
export function topk<D extends DType = DType>(
  input: Tensor<D> | Exclude<TensorLike, Tensor>,
  k: number,
  options: { axis?: number; largest?: boolean } = {},
): { values: Tensor<D>; indices: Tensor<'int32'> } {
  checkOptions(options, ['axis', 'largest']);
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
    values: new Tensor(tensor.dtype as D, values, shape),
    indices: new Tensor('int32', indices, shape),
  };
}
