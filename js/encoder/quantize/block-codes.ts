// Integer weights with a scale for each block: of 4 bits, or of 8 where sixteen levels are too few.

import type { Usage } from '../../engine/elements.js';
import { LARGEST_NIBBLE } from '../../engine/elements.js';
import {
  blockFactorsOf,
  factorsOf,
  meanSquareOf,
  scaledBy,
  scaledByRow,
  trellisUnit,
} from '../../engine/lines.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Weight } from '../analyse/analysis.js';
import type { Scaling } from '../analyse/scaling.js';
import { codedSubjectOf, integerTreatmentOf, offsetsOf } from '../analyse/treatments.js';
import { largestCodeOf } from '../analyse/weights.js';
import { readPieces } from '../pieces/pieces.js';
import type { Treatment } from '../pieces/treatment.js';
import type { IntegerWeights } from './integer-weights.js';
import { ofCodes } from './integer-weights.js';

// How much the blocks that outgrow 4 bits may raise the squared error, before the weight gets 8. They
// also take fewer bits, so at this limit about a fifth of a bit is lost. 8 bits take twice the memory.
const MOST_ERROR_FROM_RANGE = 2.2;
// As in src/quantize/quantize.h: a chain runs over the outputs.
const FEWEST_OUTPUTS_ON_TRELLIS = 16;

async function blockFactorsIn(
  subject: ModelTensor,
  treatment: Treatment,
  block: number,
): Promise<Float32Array> {
  const factors = new Float32Array(sizeOfShape(subject.entry.shape) / block);
  let at = 0;
  for await (const { piece, bytes } of readPieces(subject, {
    ...treatment,
    startSupply: undefined,
  })) {
    const found = blockFactorsOf(bytes, piece, piece.usage as Usage);
    factors.set(found, at);
    at += found.length;
  }
  return factors;
}

export async function blockCodes(
  weight: Weight,
  scaling: Scaling,
  block: number,
  step: number,
): Promise<IntegerWeights> {
  const subject = codedSubjectOf(weight);
  async function onGrid(largestCode: number, isOnTrellis: boolean) {
    const unit = Math.fround(scaling.spread * (isOnTrellis ? trellisUnit(step) : step));
    const treatment = integerTreatmentOf(weight, step, { unit, largestCode, isOnTrellis, block });
    return {
      unit,
      largestCode,
      treatment,
      factors: await blockFactorsIn(subject, treatment, block),
    };
  }
  const nibbles = await onGrid(LARGEST_NIBBLE, false);
  // The trellis doubles the range of the codes, so only 8 bits have room for it.
  const { unit, largestCode, treatment, factors } =
    meanSquareOf(nibbles.factors) <= MOST_ERROR_FROM_RANGE
      ? nibbles
      : await onGrid(
          largestCodeOf(weight),
          scaling.outputShifts.length >= FEWEST_OUTPUTS_ON_TRELLIS,
        );
  return {
    codes: ofCodes(weight, treatment),
    largestCode,
    rowScales: scaledByRow(factors, scaledBy(factorsOf(scaling.outputShifts), unit)),
    columnScales: factorsOf(scaling.inputShifts),
    offsets: offsetsOf(weight),
  };
}
