// How a tensor is seen as a matrix.
import type { Usage } from '../engine/elements.js';
import type { TensorEntry } from '../formats/format.js';
import { sizeOfShape } from '../tensor/shape.js';

const MOST_TAPS = 49;
const WIDEST_KERNEL = 11;
const LARGEST_MULTIPLIER = 8;

/** The length of a row, as the values lie in the file; 0 for a vector. */
export function columnsOf({ shape, outputAxis = 0, storage }: TensorEntry): number {
  const dimensions = (storage?.columnMajor ? shape.toReversed() : shape).filter(
    (size) => size !== 1,
  );
  if (dimensions.length < 2) return 0;
  return sizeOfShape(outputAxis > 0 ? shape.slice(outputAxis) : dimensions.slice(1));
}

/** Keras puts a kernel's height and width first, which shows even where no graph says so. */
function outputAxisOf({ shape, outputAxis = 0, storage, hasChannelsLast }: TensorEntry): number {
  if (outputAxis > 0 || shape.length !== 4 || storage || hasChannelsLast) return outputAxis;
  const [height, width, inputs, outputs] =
    shape[0] === 1 && shape[1] > 1 ? [...shape.slice(1, 3), 1, shape[3]] : shape;
  if (height !== width || height > WIDEST_KERNEL || inputs * outputs <= MOST_TAPS) return 0;
  // In a depthwise kernel, each input channel has its own few outputs.
  return outputs <= LARGEST_MULTIPLIER ? 2 : 3;
}

export function matrixOf(weight: TensorEntry): { columns: number; usage: Usage } {
  const { shape, storage, hasChannelsLast } = weight;
  const outputAxis = outputAxisOf(weight);
  const taps =
    shape.length === 4 && outputAxis === 0 && !storage && !hasChannelsLast
      ? sizeOfShape(shape.slice(2))
      : 0;
  return {
    columns: columnsOf({ ...weight, outputAxis }),
    usage: { outputsAreColumns: outputAxis > 0, taps: taps <= MOST_TAPS ? taps : 0 },
  };
}
