import type { Element } from '../../engine/elements.js';
import { isNibbles } from '../../engine/elements.js';
import { readExpected } from '../../io/reader.js';
import { storedSourceOf } from '../../model/read-tensor.js';
import type { Scales } from '../../model/scales.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Weight } from '../analyse/analysis.js';
import { codedSubjectOf } from '../analyse/treatments.js';
import type { Supply, Treatment } from '../pieces/treatment.js';

/** They are those of the weight's subject. */
export interface IntegerWeights extends Scales {
  codes: Treatment;
  largestCode: number;
}

/** The codes' own region is blank, so each piece brings its weights along. */
function withOriginal(tensor: ModelTensor, codesPerByte: number, then?: Supply): Supply {
  const source = storedSourceOf(tensor);
  const width = (codesPerByte * source.size) / sizeOfShape(tensor.entry.shape);
  return async (piece) => {
    const read = await readExpected(source, piece.start * width, piece.size * width);
    // A view would take all of its buffer along to a worker.
    const bytes = read.length < read.buffer.byteLength ? new Uint8Array(read) : read;
    const supplied = { ...piece, original: { bytes, element: tensor.entry.dtype as Element } };
    return then ? then(supplied) : supplied;
  };
}

/** From the treatment of the weights to that of their codes' region. */
export function ofCodes(weight: Weight, treatment: Treatment): Treatment {
  const codesPerByte = isNibbles(treatment.usage.grid) ? 2 : 1;
  return {
    ...treatment,
    columns: treatment.columns / codesPerByte,
    startSupply: () =>
      withOriginal(codedSubjectOf(weight), codesPerByte, treatment.startSupply?.()),
  };
}
