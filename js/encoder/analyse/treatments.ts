// From what is known of a weight to how its regions are cut and quantized.

import { countOf } from '../../engine/encoder.js';
import type { TensorEntry } from '../../formats/format.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { MatrixView } from '../pieces/matrix.js';
import { matrixOf } from '../pieces/matrix.js';
import type { Supply, Treatment } from '../pieces/treatment.js';
import type { Candidate } from './analysis.js';
import { emphasisOf, isWordTable } from './emphasis.js';
import type { Shaping } from './shaping.js';

function feedbackSupply(
  loadCouplings: () => Promise<Float32Array>,
  inputs: number,
  outputs: number,
): Supply {
  let couplings: Float32Array | undefined;
  let errors: Float32Array | undefined;
  return async (piece) => {
    const { usage, columns, start, size } = piece;
    if (!usage || !columns) return piece;
    couplings ??= await loadCouplings();
    if (usage.outputsAreColumns && countOf(piece) < inputs * outputs)
      errors ??= new Float32Array(inputs * outputs);
    const firstInput = (start * countOf(piece)) / size / columns;
    const feedback = { inputs, couplings, carried: errors && { errors, firstInput } };
    return { ...piece, usage: { ...usage, feedback } };
  };
}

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
  const { couplings, inputShifts, outputShifts, isCalibrated } = shaping;
  return {
    ...treatment,
    ...shapedView(shaping, entry, isTransposed),
    isCalibrated,
    startSupply:
      step && couplings
        ? () => feedbackSupply(couplings, inputShifts.length, outputShifts.length)
        : undefined,
  };
}

/** A table's rows have much in common. With no prediction, offsets take that off. */
export const offsetsOf = ({ tensors: [{ entry }], shaping }: Candidate) =>
  isWordTable(entry) && !shaping?.view.usage.outputsAreColumns ? shaping?.columnMeans : undefined;

/** For its bare codes, which have the shape of its first tensor. Until they are planned, any grid will do. */
export function bareTreatmentOf(
  weight: Candidate,
  step?: number,
  grid = { unit: 0, largestCode: 1, isOnTrellis: false },
): Treatment {
  const treatment = treatmentOf(weight, weight.tensors[0], step);
  return { ...treatment, usage: { ...treatment.usage, grid, offsets: offsetsOf(weight) } };
}
