// An ONNX model whose matrices have 4 bits in blocks, as those that run on WebGPU do.

import { LARGEST_NIBBLE } from '../../../engine/elements.js';
import type { ModelTensor } from '../../../model/tensors.js';
import { asFloat, FREE } from '../../analyse/constraints.js';
import { isFloatInOnnx, needOnnx } from '../common.js';
import type { Target } from '../target.js';
import { blockProduct, blockTable, restoreBlocks } from './operators.js';

// Each block has a float32 scale, so 32 would take an eighth more memory than 64, for little less
// error. No back end takes fewer than 16.
const BLOCKS = [64, 32, 16];
const PLAIN_USE =
  /^(((Fused)?MatMul|Gemm|Attention):1|EmbedLayerNormalization:2|(Gather|Transpose|Identity|Cast):0)$/;

export const int4: Target = {
  admit: (files) => needOnnx('int4', files),

  constraints(family) {
    if (!family.some(isFloatInOnnx)) return FREE;
    const isPlain = (tensor: ModelTensor) =>
      isFloatInOnnx(tensor) &&
      tensor.entry.shape.length === 2 &&
      tensor.entry.uses?.some((use) => PLAIN_USE.test(use));
    if (!family.every(isPlain)) return asFloat('its operator takes no codes in blocks');
    const { shape, outputAxis = 0 } = family[0].entry;
    const block = BLOCKS.find((size) => shape[1 - outputAxis] % size === 0);
    if (!block) return asFloat('its inputs do not fill blocks of 16');
    return { codeRanges: [LARGEST_NIBBLE, 127], block, mayStayExact: false };
  },

  lowering: {
    prefix: 'int4',
    pack({ largestCode, rowScales }, [outputs, inputs]) {
      const blocks = rowScales.length / outputs;
      return {
        dtype: 'uint8',
        dims: [outputs, blocks, inputs / blocks / (largestCode === LARGEST_NIBBLE ? 2 : 1)],
      };
    },
    operators: [blockProduct, blockTable],
    restore: restoreBlocks,
  },
};
