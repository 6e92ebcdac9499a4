import { bytesOf } from '../base/bytes.js';
import { checkInteger, checkOptions, invalid } from '../base/errors.js';
import { writeCaffeRows } from '../engine/select.js';
import { around, shapeText } from '../tensor/shape.js';
import { floatsOf, Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { selectTop } from './select.js';

export interface CaffeArgmaxOptions {
  /** Default: 1. */
  topK?: number;
  /** Puts the values after the indices. */
  outMaxVal?: boolean;
  /** Drops values below 1 / the length of a slice. */
  softmaxThreshold?: boolean;
  /** Default: 0, the legacy form, which runs along the last of w, h and c that is longer than 1. */
  axis?: number;
}

/** Caffe's ArgMax layer, as MNN has it, on [n, c, h, w]. The result is float32. */
export function caffeArgmax(
  input: TensorLike,
  options: CaffeArgmaxOptions = {},
): Tensor<'float32'> {
  checkOptions(options, ['topK', 'outMaxVal', 'softmaxThreshold', 'axis']);
  const { topK = 1, outMaxVal = false, softmaxThreshold = false, axis = 0 } = options;
  const tensor = toTensor('input', input);
  const { shape } = tensor;
  if (shape.length !== 4) throw invalid(`input must be [n, c, h, w], not ${shapeText(shape)}`);
  const width = checkInteger('topK', topK, 1, 2 ** 24) * (outMaxVal ? 2 : 1);
  const legacy = around(shape, axis).axis === 0;
  const view = around(
    shape,
    legacy
      ? Math.max(
          1,
          shape.findLastIndex((size) => size > 1),
        )
      : axis,
  );
  const k = Math.max(1, Math.min(topK, view.length));
  const top = selectTop(tensor, view, k, false, true);
  const values = floatsOf(new Tensor(tensor.dtype, top.values));
  const result = Tensor.zeros(
    'float32',
    legacy ? shape.with(view.axis, width) : [...shape.toSpliced(view.axis, 1), width],
  );
  const threshold = softmaxThreshold ? 1 / view.length : -Infinity;
  writeCaffeRows(
    { values, indices: top.indices, k },
    { places: topK, withValues: outMaxVal, threshold },
    bytesOf(result.data),
  );
  return result;
}
