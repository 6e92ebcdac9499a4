// The options that convolution and pooling share. The rules for shapes are in src/kernels.
import { checkChoice, checkInteger, invalid } from '../base/errors.js';
import type { LayerSettings } from '../engine/layers.js';

export type Pair = number | readonly [y: number, x: number];
export type Padding =
  Pair | readonly [top: number, left: number, bottom: number, right: number] | 'same' | 'valid';
export type Layout = 'nchw' | 'nhwc';
export type Activation = 'relu' | 'relu6';

// In the order of Clamp in src/kernels/layers.h.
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

/** @internal */
export const settingsOf = ({
  stride = 1,
  dilation = 1,
  padding = 0,
  layout = 'nchw',
  activation,
}: WindowOptions): LayerSettings => ({
  stride: pairOf('stride', stride),
  dilation: pairOf('dilation', dilation),
  sides: sidesOf(padding),
  channelsLast: checkChoice('layout', layout, ['nchw', 'nhwc']) === 'nhwc',
  activation: activationCode(activation),
});
