// An ONNX model whose weights are int8, and that computes with them.

import { asFloat, FREE } from '../../analyse/constraints.js';
import { isFloatInOnnx, isOverridable, needOnnx, OVERRIDABLE } from '../common.js';
import type { Target } from '../target.js';
import { restoreWhole, shapeOperator } from './codes.js';
import { productOperator } from './product.js';
import { tableOperator } from './table.js';

// Without VNNI, x86 adds two products of uint8 and int8 in 16 bits, which larger codes can overflow.
// Two unsigned factors take another path, so such codes are stored from 128.
const LARGEST_SIGNED_CODE = 64;

export const int8: Target = {
  admit: (files) => needOnnx('int8', files),

  constraints(family) {
    if (family.some(isOverridable)) return OVERRIDABLE;
    if (family.every(isFloatInOnnx))
      return {
        codeRanges: [LARGEST_SIGNED_CODE, 127],
        roundsInputs: family[0].entry.shape.length === 2,
        mayStayExact: false,
      };
    return family.some(isFloatInOnnx) ? asFloat('its twin is no part of an ONNX graph') : FREE;
  },

  lowering: {
    prefix: 'int8',
    pack: ({ largestCode }, dims, isMultiplied) => ({
      dims,
      dtype: isMultiplied && largestCode > LARGEST_SIGNED_CODE ? 'uint8' : 'int8',
    }),
    operators: [productOperator, tableOperator, shapeOperator],
    restore: restoreWhole,
  },
};
