import { inRuns, PIECE_BYTES } from '../engine/pieces.js';
import { withWasm } from '../engine/wasm.js';
import { checkInteger, checkOptions, invalid } from '../errors.js';
import { bytesOf } from '../io/bytes.js';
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
export function caffeArgmax(input: TensorLike, options: CaffeArgmaxOptions = {}): Tensor {
  checkOptions(options);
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
  inRuns(view.outer * view.inner, PIECE_BYTES / 4 / width, (start, slices) =>
    withWasm((wasm) => {
      const [from, indices] = [values, top.indices].map((all) =>
        wasm.put(all.subarray(start * k, (start + slices) * k)),
      );
      const out = wasm.allocate(4 * slices * width);
      wasm.kernels.writeCaffeRows(from, indices, slices, k, topK, outMaxVal, threshold, out);
      bytesOf(result.data).set(wasm.view(out, 4 * slices * width), 4 * start * width);
    }),
  );
  return result;
}
