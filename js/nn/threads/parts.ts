// Cuts a convolution into smaller ones. Each output is the same sum in the same order, so the parts
// give the very bits of the whole.

import type { ConvShape } from '../../engine/layers.js';
import { around } from '../../tensor/shape.js';
import { inputShapeOf, outputShapeOf } from '../window.js';

/** Some of a tensor's values: `count` runs of `run`, which lie `stride` apart. */
export interface Slab {
  start: number;
  run: number;
  stride: number;
  count: number;
}

export interface Part {
  shape: ConvShape;
  /** Among the layer's output channels. */
  firstOutput: number;
  input: Slab;
  output: Slab;
}

type Range = [first: number, end: number];

// kPanelColumns in src/nn/gemm.h.
const PANEL = 8;
// Parts of the channels all transform the whole input, and parts of the rows all read every weight.
const PIXELS_WORTH_AN_OUTPUT = 8;
// From so many pictures for each thread, one more or less hardly counts.
const MANY_PICTURES = 4;

export const sizeOfSlab = ({ run, count }: Slab) => run * count;

export function gather(tensor: Float32Array, slab: Slab, values: Float32Array): void {
  for (let i = 0, at = slab.start; i < slab.count; i++, at += slab.stride)
    values.set(tensor.subarray(at, at + slab.run), i * slab.run);
}

export function scatter(values: Float32Array, slab: Slab, tensor: Float32Array): void {
  for (let i = 0; i < slab.count; i++)
    tensor.set(values.subarray(i * slab.run, (i + 1) * slab.run), slab.start + i * slab.stride);
}

function slabOf(shape: readonly number[], axis: number, [first, end]: Range): Slab {
  const { outer, length, inner } = around(shape, axis);
  return { start: first * inner, run: (end - first) * inner, stride: length * inner, count: outer };
}

/** At most `count` ranges, which start at multiples of `step`. The first ones are the longer. */
function rangesOf(length: number, step: number, count: number): Range[] {
  const steps = Math.ceil(length / step);
  const ranges = Math.min(count, steps);
  const startOf = (i: number) => Math.min(length, step * Math.ceil((i * steps) / ranges));
  return Array.from({ length: ranges }, (_, i) => [startOf(i), startOf(i + 1)]);
}

const ofPictures = (whole: ConvShape, range: Range): Part => ({
  shape: { ...whole, batch: range[1] - range[0] },
  firstOutput: 0,
  input: slabOf(inputShapeOf(whole), 0, range),
  output: slabOf(outputShapeOf(whole), 0, range),
});

const ofChannels = (whole: ConvShape, range: Range): Part => ({
  shape: { ...whole, outputs: range[1] - range[0] },
  firstOutput: range[0],
  input: slabOf(inputShapeOf(whole), 0, [0, whole.batch]),
  output: slabOf(outputShapeOf(whole), whole.channelsLast ? 3 : 1, range),
});

function ofRows(whole: ConvShape, [first, end]: Range): Part {
  const { input, kernel, stride, dilation, padding } = whole.y;
  const within = (row: number) => Math.max(0, Math.min(input, row));
  const top = first * stride - padding;
  const rows: Range = [
    within(top),
    within((end - 1) * stride - padding + (kernel - 1) * dilation + 1),
  ];
  const y = {
    ...whole.y,
    input: rows[1] - rows[0],
    output: end - first,
    padding: Math.max(0, -top),
  };
  const axis = whole.channelsLast ? 1 : 2;
  return {
    shape: { ...whole, y },
    firstOutput: 0,
    input: slabOf(inputShapeOf(whole), axis, rows),
    output: slabOf(outputShapeOf(whole), axis, [first, end]),
  };
}

/** One for each thread, as long as each gets `leastProducts`. Fewer than two say that it should stay whole. */
export function partsOf(
  whole: ConvShape,
  unit: number,
  threads: number,
  leastProducts: number,
): Part[] {
  const { y, x, batch, groups, inputs, outputs } = whole;
  const pixels = batch * y.output * x.output;
  const products = pixels * y.kernel * x.kernel * groups * inputs * outputs;
  const count = Math.min(threads, Math.floor(products / leastProducts));
  // A depthwise layer takes no longer than its copies would.
  if (count < 2 || inputs * outputs === 1) return [];
  if (groups === 1 && pixels < PIXELS_WORTH_AN_OUTPUT * outputs)
    return rangesOf(outputs, PANEL, count).map((range) => ofChannels(whole, range));
  if (batch % count === 0 || batch >= MANY_PICTURES * count || y.output < batch)
    return rangesOf(batch, 1, count).map((range) => ofPictures(whole, range));
  return rangesOf(y.output, unit || 1, count).map((range) => ofRows(whole, range));
}
