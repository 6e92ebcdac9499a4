// From what is known of a weight to how its regions are cut and quantized.

import type { FixedGrid } from '../../engine/elements.js';
import { countOf } from '../../engine/encoder.js';
import type { TensorEntry } from '../../formats/format.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { MatrixView } from '../pieces/matrix.js';
import { matrixOf } from '../pieces/matrix.js';
import type { Supply, Treatment } from '../pieces/treatment.js';
import { turned } from '../pieces/turned.js';
import type { Candidate } from './analysis.js';
import { emphasisOf, isWordTable } from './emphasis.js';
import type { Shaping } from './shaping.js';

function feedbackSupply({ couplings: load, order, inputShifts, outputShifts }: Shaping): Supply {
  const [inputs, values] = [inputShifts.length, inputShifts.length * outputShifts.length];
  let couplings: Float32Array | undefined;
  let errors: Float32Array | undefined;
  return async (piece) => {
    const { usage, columns, start, size } = piece;
    if (!usage || !columns || !load) return piece;
    const hasSomeInputs = usage.outputsAreColumns && countOf(piece) < values;
    // The pieces come in the inputs' own order.
    if (hasSomeInputs && order) return piece;
    couplings ??= await load();
    if (hasSomeInputs) errors ??= new Float32Array(values);
    const firstInput = (start * countOf(piece)) / size / columns;
    const feedback = { inputs, couplings, order, carried: errors && { errors, firstInput } };
    return { ...piece, usage: { ...usage, feedback } };
  };
}

/** The tensor that its shaping and its bare codes are of. */
export const subjectOf = ({ tensors: [first], isTurned }: Candidate) =>
  isTurned ? turned(first) : first;

function shapedView(
  { view, inputShifts, outputShifts, spread }: Shaping,
  entry: TensorEntry,
  isTransposed: boolean,
): MatrixView {
  const outputsAreColumns = view.usage.outputsAreColumns !== isTransposed;
  const [rowShifts, columnShifts] = outputsAreColumns
    ? [inputShifts, outputShifts]
    : [outputShifts, inputShifts];
  return {
    columns: isTransposed ? sizeOfShape(entry.shape) / view.columns : view.columns,
    matrices: view.matrices,
    usage: { ...view.usage, outputsAreColumns, rowShifts, columnShifts, spread },
  };
}

function blindView(entry: TensorEntry, isEven: boolean): MatrixView {
  const view = matrixOf(entry);
  return isEven ? view : { ...view, usage: { ...view.usage, ...emphasisOf(entry) } };
}

/** For one of its tensors, restored to the type that it has. Twins are cut alike, and so restore alike. */
export function treatmentOf(
  weight: Candidate & { hash?: string },
  tensor: ModelTensor,
  step?: number,
): Treatment {
  const { tensors, transposes, breaks, isEven, shaping, hash } = weight;
  const isTransposed = transposes.has(tensor);
  const { entry } = isTransposed ? tensor : tensors[0];
  const treatment = { breaks, step, hash: isTransposed ? undefined : hash };
  if (!shaping) return { ...treatment, ...blindView(entry, isEven) };
  return {
    ...treatment,
    ...shapedView(shaping, entry, isTransposed !== Boolean(weight.isTurned)),
    isCalibrated: shaping.isCalibrated,
    startSupply: step && shaping.couplings ? () => feedbackSupply(shaping) : undefined,
  };
}

/** A table's rows have much in common. With no prediction, offsets take that off. */
export const offsetsOf = ({ tensors: [{ entry }], shaping }: Candidate) =>
  isWordTable(entry) && !shaping?.view.usage.outputsAreColumns ? shaping?.columnMeans : undefined;

/** Until bare codes are planned, any grid will do. */
export const SOME_GRID: FixedGrid = { unit: 0, largestCode: 1, isOnTrellis: false };

/** For its bare codes, which are those of its subject. */
export function bareTreatmentOf(weight: Candidate, step?: number, grid = SOME_GRID): Treatment {
  const treatment = treatmentOf({ ...weight, isTurned: false }, weight.tensors[0], step);
  return { ...treatment, usage: { ...treatment.usage, grid, offsets: offsetsOf(weight) } };
}
