// The half-precision twins of a graph's stored floats.

import { bytesOf, MIB } from '../../../base/bytes.js';
import { castArray, peakOf } from '../../../engine/values.js';
import { HALF } from '../../../formats/onnx/build.js';
import type { OnnxTensor } from '../../../formats/onnx/graph.js';
import { edited } from '../../../formats/onnx/message.js';
import type { ByteSource, SizedSource } from '../../../io/reader.js';

// A quarter of the largest half. It leaves room for sums, and for inputs unlike the samples.
export const LARGEST_IN_HALF = 16376;
// Below this a half loses digits, and an epsilon may become 0.
const SMALLEST_IN_HALF = 2 ** -14;
// Fewer are settings, such as the scales of a Resize, which some operators take only as float32.
const FEWEST_HALVED = 17;

/** Whether values whose largest magnitude is `peak` keep their range and their digits. */
export const suitsHalf = (peak = Infinity) =>
  peak === 0 || (peak >= SMALLEST_IN_HALF && peak <= LARGEST_IN_HALF);

const floatsAt = async (source: ByteSource, first: number, count: number) =>
  new Float32Array(new Uint8Array(await source.read(4 * first, 4 * count)).buffer);

async function peakIn(floats: SizedSource): Promise<number> {
  let peak = 0;
  for (let first = 0; 4 * first < floats.size; first += MIB)
    peak = Math.max(peak, peakOf(await floatsAt(floats, first, MIB)));
  return peak;
}

const asHalves = (floats: SizedSource): SizedSource => ({
  size: floats.size / 2,
  async read(offset, length) {
    const values = await floatsAt(floats, Math.floor(offset / 2), Math.ceil(length / 2) + 1);
    return bytesOf(castArray(values, 'float32', 'float16'))
      .subarray(offset % 2)
      .subarray(0, length);
  },
});

/** What is known of a stored float32 tensor. */
export interface Stored {
  /** Absent where it stays as it is. */
  half?: OnnxTensor;
  peak: number;
}

/** The halves are made when they are read. */
export async function storedFor(
  tensor: OnnxTensor,
  floats: SizedSource,
  isKept: boolean,
): Promise<Stored> {
  const [count, peak] = [floats.size / 4, await peakIn(floats)];
  if (!suitsHalf(peak) || isKept || count < FEWEST_HALVED) return { peak };
  const rawData = { offset: 0, length: 2 * count, source: asHalves(floats) };
  return { peak, half: edited(tensor, { dataType: HALF, floatData: undefined, rawData }) };
}
