// The geometry that convolution and pooling share.
import { checkChoice, checkInteger, invalid } from '../base/errors.js';
import type { ConvAxis, ConvShape } from '../engine/layers.js';
import { type Shape, shapeText } from '../tensor/shape.js';

export type Pair = number | readonly [y: number, x: number];
export type Padding =
  Pair | readonly [top: number, left: number, bottom: number, right: number] | 'same' | 'valid';
export type Layout = 'nchw' | 'nhwc';
export type Activation = 'relu' | 'relu6';

// In the order of the enums in src/nn/conv.h.
const OPERATIONS = ['convolve', 'max', 'mean', 'mean with padding'] as const;
export const activationCode = (activation: Activation | undefined) =>
  activation === undefined
    ? 0
    : ['relu', 'relu6'].indexOf(checkChoice('activation', activation, ['relu', 'relu6'])) + 1;

const LARGEST_STEP = 2 ** 24;

export function pairOf(name: string, value: Pair): [y: number, x: number] {
  const pair = Array.isArray(value) ? value : [value, value];
  if (pair.length !== 2) throw invalid(`${name} must be a number or [y, x]`);
  return [
    checkInteger(name, pair[0], 1, LARGEST_STEP),
    checkInteger(name, pair[1], 1, LARGEST_STEP),
  ];
}

function sidesOf(padding: Padding): number[] | 'same' {
  if (typeof padding === 'string')
    return checkChoice('padding', padding, ['same', 'valid']) === 'same' ? 'same' : [0, 0, 0, 0];
  const sides = [padding].flat();
  if (![1, 2, 4].includes(sides.length))
    throw invalid('padding must be a number, [y, x] or [top, left, bottom, right]');
  return [0, 1, 2, 3].map((i) => checkInteger('padding', sides[i % sides.length], 0, LARGEST_STEP));
}

export interface WindowOptions {
  stride?: Pair;
  dilation?: Pair;
  padding?: Padding;
  layout?: Layout;
  activation?: Activation;
}

export interface WindowOperation {
  operation: (typeof OPERATIONS)[number];
  groups: number;
  /** Channels of one group. */
  inputs: number;
  outputs: number;
}

/** @internal A kernel's way over a picture, checked before there is a picture. */
export class Window {
  readonly stride: [number, number];
  readonly dilation: [number, number];
  readonly sides: number[] | 'same';
  readonly #channelsLast: boolean;
  readonly #activation: number;

  constructor(
    readonly kernel: [number, number],
    { stride = 1, dilation = 1, padding = 0, layout = 'nchw', activation }: WindowOptions,
  ) {
    this.stride = pairOf('stride', stride);
    this.dilation = pairOf('dilation', dilation);
    this.sides = sidesOf(padding);
    this.#channelsLast = checkChoice('layout', layout, ['nchw', 'nhwc']) === 'nhwc';
    this.#activation = activationCode(activation);
  }

  channelsOf(input: Shape): number {
    if (input.length === 4) return input[this.#channelsLast ? 3 : 1];
    throw invalid(
      `input must be ${this.#channelsLast ? '[n, h, w, c]' : '[n, c, h, w]'}, not ${shapeText(input)}`,
    );
  }

  over(input: Shape, { operation, groups, inputs, outputs }: WindowOperation): ConvShape {
    if (this.channelsOf(input) !== groups * inputs) {
      throw invalid(
        `input ${shapeText(input)} has ${this.channelsOf(input)} channels, but the weights take ${groups * inputs}`,
      );
    }
    const [y, x] = [0, 1].map((axis) =>
      this.#along(axis, input[axis + (this.#channelsLast ? 1 : 2)]),
    );
    return {
      ...{ y, x, batch: input[0], groups, inputs, outputs },
      channelsLast: Number(this.#channelsLast),
      operation: OPERATIONS.indexOf(operation),
      activation: this.#activation,
    };
  }

  #along(axis: number, size: number): ConvAxis {
    const [kernel, stride, dilation] = [this.kernel[axis], this.stride[axis], this.dilation[axis]];
    const extent = (kernel - 1) * dilation + 1;
    // As in TensorFlow, an odd 'same' padding has its extra at the end.
    const total =
      this.sides === 'same'
        ? Math.max(0, (Math.ceil(size / stride) - 1) * stride + extent - size)
        : this.sides[axis] + this.sides[axis + 2];
    if (extent > size + total || extent > LARGEST_STEP) {
      throw invalid(
        `the kernel's ${axis ? 'width' : 'height'} of ${extent} is larger than the padded input's ${size + total}`,
      );
    }
    const padding = this.sides === 'same' ? Math.floor(total / 2) : this.sides[axis];
    const output = Math.floor((size + total - extent) / stride) + 1;
    return { input: size, output, kernel, stride, dilation, padding };
  }
}

/** @internal */
export const inputShapeOf = ({ y, x, batch, groups, inputs, channelsLast }: ConvShape) =>
  [batch, y.input, x.input].toSpliced(channelsLast ? 3 : 1, 0, groups * inputs);

/** @internal */
export const outputShapeOf = ({ y, x, batch, groups, outputs, channelsLast }: ConvShape) =>
  [batch, y.output, x.output].toSpliced(channelsLast ? 3 : 1, 0, groups * outputs);
