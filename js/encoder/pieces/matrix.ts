// How a tensor is seen as a matrix.
import type { Usage } from '../../engine/elements.js';
import type { TensorEntry } from '../../formats/format.js';
import { sizeOfShape } from '../../tensor/shape.js';

// The far taps of a kernel over 7×7 see unrelated pixels, so balancing their errors gains nothing.
const MOST_TAPS = 49;
// Bounds of what Keras's kernels look like. Looser ones would take other tensors for them.
const [WIDEST_KERNEL, LARGEST_MULTIPLIER] = [11, 8];
// A smaller piece would lose the trellis, which is worth more than its own factors.
const FEWEST_IN_MATRIX = 8192;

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

/** Each channel of such a kernel is the only way on for its input, however small its values are. */
function isDepthwise({ shape, uses }: TensorEntry, outputAxis: number): boolean {
  if (uses?.includes('DEPTHWISE_CONV_2D:1')) return true;
  if (shape.length < 3 || shape.length > 4) return false;
  return outputAxis === 0 ? shape[1] === 1 : shape.length === 4 && outputAxis === 2;
}

/** How many matrices a batched product has in it, where each is worth factors of its own. */
function matricesIn({ shape, outputAxis, uses = [] }: TensorEntry): number {
  const isStack =
    outputAxis === shape.length - 1 &&
    uses.some((use) => /(MatMul|MATMUL):1$/.test(use)) &&
    sizeOfShape(shape.slice(-2)) >= FEWEST_IN_MATRIX;
  return isStack ? sizeOfShape(shape.slice(0, -2)) : 1;
}

/** Its first axis is the direction, and each of its gates is a row. */
const isRecurrent = ({ shape, uses = [] }: TensorEntry) =>
  shape.length === 3 && uses.some((use) => /^(LSTM|GRU|RNN):[12]$/.test(use));

export interface MatrixView {
  columns: number;
  /** Above 1 for a stack, whose rows are those of one matrix after the other. */
  matrices: number;
  usage: Usage;
}

export function matrixOf(weight: TensorEntry): MatrixView {
  const { shape, storage, hasChannelsLast, isNormalised, isSymmetric } = weight;
  const outputAxis = outputAxisOf(weight);
  const taps =
    shape.length === 4 && outputAxis === 0 && !storage && !hasChannelsLast
      ? sizeOfShape(shape.slice(2))
      : 0;
  return {
    columns: isRecurrent(weight) ? shape[2] : columnsOf({ ...weight, outputAxis }),
    matrices: matricesIn(weight),
    usage: {
      outputsAreColumns: outputAxis > 0,
      taps: taps <= MOST_TAPS ? taps : 0,
      outputsAreEqual: isNormalised || isDepthwise(weight, outputAxis),
      isSymmetric,
    },
  };
}
