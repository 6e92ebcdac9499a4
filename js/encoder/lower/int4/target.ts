// An ONNX model whose matrices have 4 bits in blocks, as those that run on WebGPU do.

import { LARGEST_NIBBLE } from '../../../engine/elements.js';
import type { ModelTensor } from '../../../model/tensors.js';
import { asFloat, FREE } from '../../analyse/constraints.js';
import { isFloatInOnnx, isOverridable, needOnnx, OVERRIDABLE } from '../common.js';
import type { Target } from '../target.js';
import { blockFor } from './blocks.js';
import { blockProduct, stackedProduct } from './product.js';
import { blockTable, restoreBlocks } from './table.js';

const PLAIN_USE =
  /^(((Fused)?MatMul|Gemm|Attention):1|EmbedLayerNormalization:2|(Gather|Transpose|Identity|Cast):0)$/;

function takesBlocks(tensor: ModelTensor): boolean {
  const { shape, uses = [] } = tensor.entry;
  if (!isFloatInOnnx(tensor)) return false;
  if (shape.length === 3) return uses.join() === 'MatMul:1';
  return shape.length === 2 && uses.some((use) => PLAIN_USE.test(use));
}

export const int4: Target = {
  admit: (files) => needOnnx('int4', files),

  constraints(family) {
    if (!family.some(isFloatInOnnx)) return FREE;
    if (family.some(isOverridable)) return OVERRIDABLE;
    if (!family.every(takesBlocks)) return asFloat('its operator takes no codes in blocks');
    const { shape, outputAxis = 0 } = family[0].entry;
    const block = blockFor(shape.at(outputAxis > 0 ? -2 : -1) ?? 0);
    return { codeRanges: [LARGEST_NIBBLE, 127], block, mayStayExact: false };
  },

  lowering: {
    prefix: 'int4',
    pack({ largestCode, rowScales }, [outputs, inputs]) {
      const bytes = blockFor(inputs) / (largestCode === LARGEST_NIBBLE ? 2 : 1);
      return { dtype: 'uint8', dims: [outputs, rowScales.length / outputs, bytes] };
    },
    operators: [blockProduct, stackedProduct, blockTable],
    restore: restoreBlocks,
  },
};
