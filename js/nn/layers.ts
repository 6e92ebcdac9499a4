// The small layers beside convolution. All compute in float32.

import { checkOptions, invalid } from '../base/errors.js';
import { DIRECT, runAdd, runSoftmax, WindowRun } from '../engine/layers.js';
import { around, sameShape, shapeText, sizeOfShape } from '../tensor/shape.js';
import { type Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { runLayer } from './chain.js';
import { conv2d } from './conv2d.js';
import {
  type Activation,
  activationCode,
  type Layout,
  outputShapeOf,
  type Padding,
  pairOf,
  Window,
  type WindowOperation,
} from './window.js';

export interface PoolOptions {
  kernel: number | readonly [y: number, x: number];
  /** Default: the kernel. */
  stride?: number | readonly [y: number, x: number];
  padding?: Padding;
  layout?: Layout;
}

const POOL_OPTIONS = ['kernel', 'stride', 'padding', 'layout'];

function pool(
  operation: WindowOperation['operation'],
  given: TensorLike,
  options: PoolOptions,
): Tensor<'float32'> {
  const input = toTensor('input', given);
  const kernel = pairOf('kernel', options.kernel);
  const window = new Window(kernel, {
    stride: options.stride ?? kernel,
    padding: options.padding,
    layout: options.layout,
  });
  if (window.sides !== 'same' && window.sides.some((side, i) => side >= kernel[i % 2]))
    throw invalid('padding must be smaller than the kernel');
  const shape = window.over(input.shape, {
    operation,
    groups: window.channelsOf(input.shape),
    inputs: 1,
    outputs: 1,
  });
  return runLayer({
    inputs: [input],
    shape: outputShapeOf(shape),
    run: (wasm, [from], output) => new WindowRun(wasm, shape, DIRECT).run(from, output),
  });
}

/** Padding and NaN never win. */
export const maxPool2d = (input: TensorLike, options: PoolOptions): Tensor<'float32'> =>
  pool('max', input, checkOptions(options, POOL_OPTIONS));

/** Padding counts as zeros only with `includePadding`, which is PyTorch's default. */
export const avgPool2d = (
  input: TensorLike,
  options: PoolOptions & { includePadding?: boolean },
): Tensor<'float32'> => {
  const { includePadding } = checkOptions(options, [...POOL_OPTIONS, 'includePadding']);
  return pool(includePadding ? 'mean with padding' : 'mean', input, options);
};

/** `input` is […, in] and `weights` is [out, in]. */
export function linear(
  input: TensorLike,
  weights: TensorLike,
  options: { bias?: TensorLike; activation?: Activation } = {},
): Tensor<'float32'> {
  checkOptions(options, ['bias', 'activation']);
  const [rows, matrix] = [toTensor('input', input), toTensor('weights', weights)];
  if (matrix.ndim !== 2 || rows.shape.at(-1) !== matrix.shape[1]) {
    throw invalid(
      `input ${shapeText(rows.shape)} and weights ${shapeText(matrix.shape)} must be […, in] and [out, in]`,
    );
  }
  const [outputs, inputs] = matrix.shape;
  const leading = rows.shape.slice(0, -1);
  const count = sizeOfShape(leading);
  const picture = rows.reshape([Math.min(count, 1), 1, Math.max(count, 1), inputs]);
  const { bias, activation } = options;
  return conv2d(picture, matrix.reshape([outputs, inputs, 1, 1]), {
    bias,
    activation,
    layout: 'nhwc',
  }).reshape([...leading, outputs]);
}

/** `b` has the shape of `a`, or of its last dimensions. */
export function add(
  a: TensorLike,
  b: TensorLike,
  options: { activation?: Activation } = {},
): Tensor<'float32'> {
  checkOptions(options, ['activation']);
  const [whole, addend] = [toTensor('a', a), toTensor('b', b)];
  if (
    addend.ndim > whole.ndim ||
    !sameShape(whole.shape.slice(whole.ndim - addend.ndim), addend.shape)
  ) {
    throw invalid(
      `b, ${shapeText(addend.shape)}, must have the shape of a, ${shapeText(whole.shape)}, or of its last dimensions`,
    );
  }
  const activation = activationCode(options.activation);
  return runLayer({
    inputs: [whole, addend],
    shape: whole.shape,
    run: (wasm, [first, second], out) =>
      runAdd(
        wasm,
        { address: first, size: whole.size },
        { address: second, size: addend.size },
        activation,
        out,
      ),
  });
}

export function softmax(input: TensorLike, options: { axis?: number } = {}): Tensor<'float32'> {
  checkOptions(options, ['axis']);
  const tensor = toTensor('input', input);
  const view = around(tensor.shape, options.axis ?? -1);
  return runLayer({
    inputs: [tensor],
    shape: tensor.shape,
    run: (wasm, [from], out) => runSoftmax(wasm, from, view, out),
  });
}
