// An ONNX model whose weights are int8, and that computes with them.

import { unsupported } from '../../../base/errors.js';
import { describeModel } from '../../../model/describe.js';
import type { ModelFile } from '../../../model/model-file.js';
import type { ModelTensor } from '../../../model/tensors.js';
import { asFloat, FREE } from '../../analyse/constraints.js';
import { isFloat } from '../../analyse/reasons.js';
import type { Target } from '../target.js';
import { restoreWhole, shapeOperator } from './codes.js';
import { productOperator } from './product.js';
import { tableOperator } from './table.js';

// Without VNNI, x86 adds two products of uint8 and int8 in 16 bits, which larger codes can overflow.
// Two unsigned factors take another path, so such codes are stored from 128.
const LARGEST_SIGNED_CODE = 64;

export const isFloatInOnnx = ({ entry, regions }: ModelTensor) =>
  isFloat(entry) && regions[0].file.format === 'onnx';

export function needOnnx(name: string, files: readonly ModelFile[]): void {
  if (files.some(({ format }) => format === 'onnx')) return;
  throw unsupported(
    `as ${name} rewrites an ONNX graph, and this model is ${describeModel([...files]).format}: export it to ONNX, or leave the option out to get its own format back`,
  );
}

export const int8: Target = {
  admit: (files) => needOnnx('int8', files),

  constraints(family) {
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
    pack: (largestCode, isMultiplied) =>
      isMultiplied && largestCode > LARGEST_SIGNED_CODE ? 'uint8' : 'int8',
    operators: [productOperator, tableOperator, shapeOperator],
    restore: restoreWhole,
  },
};
