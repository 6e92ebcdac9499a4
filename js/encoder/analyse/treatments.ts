// From what is known of a weight to how its regions are cut and quantized.

import type { FixedGrid } from '../../engine/elements.js';
import { countOf } from '../../engine/encoder.js';
import type { TensorEntry } from '../../formats/format.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { MatrixView } from '../pieces/matrix.js';
import { matrixOf } from '../pieces/matrix.js';
import type { Supply, Treatment } from '../pieces/treatment.js';
import { padded, transposed } from '../pieces/views.js';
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

/** The tensor that its shaping is of. */
export const subjectOf = ({ tensors: [first], isTurned }: Candidate) =>
  isTurned ? transposed(first) : first;

/** The length of a row of its codes, which fills whole blocks. */
const paddedLength = ({ constraints: { block = 1 } }: Candidate, length: number) =>
  block * Math.ceil(length / block);

/** The tensor that its bare codes are of. */
export function codedSubjectOf(candidate: Candidate): ModelTensor {
  const subject = subjectOf(candidate);
  if (!candidate.constraints.block) return subject;
  return padded(subject, paddedLength(candidate, subject.entry.shape[1]));
}

/** With further inputs that are always zero, and so take no part in error feedback. */
function paddedShaping(shaping: Shaping, inputs: number): Shaping {
  const { view, inputShifts, columnMeans, couplings, order } = shaping;
  const given = inputShifts.length;
  async function paddedCouplings(): Promise<Float32Array> {
    const [own, all] = [(await couplings?.()) as Float32Array, new Float32Array(inputs * inputs)];
    for (let row = 0; row < given; row++)
      all.set(own.subarray(row * given, (row + 1) * given), row * inputs);
    return all;
  }
  return {
    ...shaping,
    view: { ...view, columns: inputs },
    inputShifts: Int8Array.from({ length: inputs }, (_, i) => inputShifts[i] ?? 0),
    columnMeans: Float32Array.from({ length: inputs }, (_, i) => columnMeans[i] ?? 0),
    couplings: couplings && paddedCouplings,
    order: order && Int32Array.from({ length: inputs }, (_, i) => order[i] ?? i),
  };
}

function shapedView(
  { view, inputShifts, outputShifts, spread }: Shaping,
  { shape }: TensorEntry,
  isTransposed: boolean,
): MatrixView {
  const outputsAreColumns = view.usage.outputsAreColumns !== isTransposed;
  // The shaping of a transposed stack has one set of inputs for all of its matrices.
  const matrices = isTransposed ? sizeOfShape(shape.slice(0, -2)) : view.matrices;
  const ofInputs = Int8Array.from(
    { length: inputShifts.length * (isTransposed ? matrices : 1) },
    (_, i) => inputShifts[i % inputShifts.length],
  );
  const [rowShifts, columnShifts] = outputsAreColumns
    ? [ofInputs, outputShifts]
    : [outputShifts, ofInputs];
  return {
    columns: isTransposed ? sizeOfShape(shape) / (matrices * view.columns) : view.columns,
    matrices,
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

/** For its bare codes, which are those of its coded subject. */
export function bareTreatmentOf(given: Candidate, step?: number, grid = SOME_GRID): Treatment {
  const { shaping: own } = given;
  const inputs = own?.inputShifts.length ?? 0;
  const isPadded = paddedLength(given, inputs) > inputs;
  const shaping = own && isPadded ? paddedShaping(own, paddedLength(given, inputs)) : own;
  const weight = { ...given, shaping, isTurned: false };
  const treatment = treatmentOf(weight, weight.tensors[0], step);
  return { ...treatment, usage: { ...treatment.usage, grid, offsets: offsetsOf(weight) } };
}
