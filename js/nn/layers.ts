// The small layers beside convolution. All compute in float32.

import { checkInteger, checkOptions } from '../base/errors.js';
import { runAdd, runLinear, runPool2d, runSoftmax } from '../engine/layers.js';
import { type Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { runLayer } from './chain.js';
import {
  type Activation,
  activationCode,
  type Layout,
  type Padding,
  pairOf,
  settingsOf,
} from './window.js';

export interface PoolOptions {
  kernel: number | readonly [y: number, x: number];
  /** Default: the kernel. */
  stride?: number | readonly [y: number, x: number];
  padding?: Padding;
  layout?: Layout;
}

const POOL_OPTIONS = ['kernel', 'stride', 'padding', 'layout'];

// As Pooling in src/kernels/channelwise.h.
const [MAX, MEAN, MEAN_WITH_PADDING] = [0, 1, 2];

function pool(pooling: number, given: TensorLike, options: PoolOptions): Tensor<'float32'> {
  const input = toTensor('input', given);
  const kernel = pairOf('kernel', options.kernel);
  const settings = {
    ...settingsOf({ ...options, stride: options.stride ?? kernel }),
    kernel,
    pooling,
  };
  return runLayer((place) => runPool2d(place(input), settings));
}

/** Padding and NaN never win. */
export const maxPool2d = (input: TensorLike, options: PoolOptions): Tensor<'float32'> =>
  pool(MAX, input, checkOptions(options, POOL_OPTIONS));

/** Padding counts as zeros only with `includePadding`, which is PyTorch's default. */
export const avgPool2d = (
  input: TensorLike,
  options: PoolOptions & { includePadding?: boolean },
): Tensor<'float32'> => {
  const { includePadding } = checkOptions(options, [...POOL_OPTIONS, 'includePadding']);
  return pool(includePadding ? MEAN_WITH_PADDING : MEAN, input, options);
};

/** `input` is […, in] and `weights` is [out, in]. */
export function linear(
  input: TensorLike,
  weights: TensorLike,
  options: { bias?: TensorLike; activation?: Activation } = {},
): Tensor<'float32'> {
  checkOptions(options, ['bias', 'activation']);
  const [rows, matrix] = [toTensor('input', input), toTensor('weights', weights)];
  const bias = options.bias && toTensor('bias', options.bias);
  const activation = activationCode(options.activation);
  return runLayer((place) =>
    runLinear(place(rows), place(matrix), bias && place(bias), activation),
  );
}

/** `b` has the shape of `a`, or of its last dimensions. */
export function add(
  a: TensorLike,
  b: TensorLike,
  options: { activation?: Activation } = {},
): Tensor<'float32'> {
  checkOptions(options, ['activation']);
  const [whole, addend] = [toTensor('a', a), toTensor('b', b)];
  const activation = activationCode(options.activation);
  return runLayer((place) => runAdd(place(whole), place(addend), activation));
}

export function softmax(input: TensorLike, options: { axis?: number } = {}): Tensor<'float32'> {
  checkOptions(options, ['axis']);
  const tensor = toTensor('input', input);
  const axis = checkInteger('axis', options.axis ?? -1, -tensor.ndim, tensor.ndim - 1);
  return runLayer((place) => runSoftmax(place(tensor), axis));
}
