// Codes in blocks have the shape [outputs, blocks, bytes of a block], and count from the middle of
// their range. A byte holds two of 4 bits, the first in its low half, or one of 8 bits.
import type { GraphBuilder } from '../graph-builder.js';
import type { PackedWeight } from '../target.js';

/**
 * onnxruntime-web's first WebGPU back end, JSEP, is right only for blocks of 16 and 32. Each block
 * has a scale, so the smaller is taken only where it saves padding.
 */
export const blockFor = (inputs: number) => ((-inputs & 31) < 16 ? 32 : 16);

export function layoutOf({ shape: [outputs, inputs], codes: { dims } }: PackedWeight) {
  const [, blocks, bytes] = dims;
  const block = blockFor(inputs);
  return { outputs, inputs, blocks, block, padded: blocks * block, hasNibbles: bytes < block };
}

/** Readers know codes in blocks by this shape of their scales, so it is asked for before any other. */
export const blockScalesOf = (graph: GraphBuilder, weight: PackedWeight) =>
  graph.scales(weight, 'rowScales', weight.codes.dims.slice(0, 2));
