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
import type { WeightCandidate } from './analysis.js';
import { emphasisOf, isWordTable } from './emphasis.js';
import type { Scaling } from './scaling.js';

function feedbackSupply({ couplings: load, order, inputShifts, outputShifts }: Scaling): Supply {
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

/** The tensor that its scaling is of. */
export const subjectOf = ({ tensors: [first], isTurned }: WeightCandidate) =>
  isTurned ? transposed(first) : first;

/** The length of a row of its codes, which fills whole blocks. */
const paddedLength = ({ constraints: { block = 1 } }: WeightCandidate, length: number) =>
  block * Math.ceil(length / block);

/** The tensor that its integer weights are of. */
export function codedSubjectOf(candidate: WeightCandidate): ModelTensor {
  const subject = subjectOf(candidate);
  if (!candidate.constraints.block) return subject;
  return padded(subject, paddedLength(candidate, subject.entry.shape[1]));
}

/** With further inputs that are always zero, and so take no part in error feedback. */
function paddedScaling(scaling: Scaling, inputs: number): Scaling {
  const { view, inputShifts, columnMeans, couplings, order } = scaling;
  const given = inputShifts.length;
  async function paddedCouplings(): Promise<Float32Array> {
    const [own, all] = [(await couplings?.()) as Float32Array, new Float32Array(inputs * inputs)];
    for (let row = 0; row < given; row++)
      all.set(own.subarray(row * given, (row + 1) * given), row * inputs);
    return all;
  }
  return {
    ...scaling,
    view: { ...view, columns: inputs },
    inputShifts: Int8Array.from({ length: inputs }, (_, i) => inputShifts[i] ?? 0),
    columnMeans: Float32Array.from({ length: inputs }, (_, i) => columnMeans[i] ?? 0),
    couplings: couplings && paddedCouplings,
    order: order && Int32Array.from({ length: inputs }, (_, i) => order[i] ?? i),
  };
}

function scaledView(
  { view, inputShifts, outputShifts, spread }: Scaling,
  { shape }: TensorEntry,
  isTransposed: boolean,
): MatrixView {
  const outputsAreColumns = view.usage.outputsAreColumns !== isTransposed;
  // The scaling of a transposed stack has one set of inputs for all of its matrices.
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

function dataFreeView(entry: TensorEntry, isEven: boolean): MatrixView {
  const view = matrixOf(entry);
  return isEven ? view : { ...view, usage: { ...view.usage, ...emphasisOf(entry) } };
}

/** For one of its tensors, restored to the type that it has. Twins are cut alike, and so restore alike. */
export function treatmentOf(
  weight: WeightCandidate & { hash?: string },
  tensor: ModelTensor,
  step?: number,
): Treatment {
  const { tensors, transposes, breaks, isEven, scaling, hash } = weight;
  const isTransposed = transposes.has(tensor);
  const { entry } = isTransposed ? tensor : tensors[0];
  const treatment = { breaks, step, hash: isTransposed ? undefined : hash };
  if (!scaling) return { ...treatment, ...dataFreeView(entry, isEven) };
  return {
    ...treatment,
    ...scaledView(scaling, entry, isTransposed !== Boolean(weight.isTurned)),
    isCalibrated: scaling.isCalibrated,
    startSupply: step && scaling.couplings ? () => feedbackSupply(scaling) : undefined,
  };
}

/** A table's rows have much in common. With no prediction, offsets take that off. */
export const offsetsOf = ({ tensors: [{ entry }], scaling }: WeightCandidate) =>
  isWordTable(entry) && !scaling?.view.usage.outputsAreColumns ? scaling?.columnMeans : undefined;

/** Until integer weights are planned, any grid will do. */
export const SOME_GRID: FixedGrid = { unit: 0, largestCode: 1, isOnTrellis: false };

/** For its integer weights, which are those of its coded subject. */
export function integerTreatmentOf(
  given: WeightCandidate,
  step?: number,
  grid = SOME_GRID,
): Treatment {
  const { scaling: own } = given;
  const inputs = own?.inputShifts.length ?? 0;
  const isPadded = paddedLength(given, inputs) > inputs;
  const scaling = own && isPadded ? paddedScaling(own, paddedLength(given, inputs)) : own;
  const weight = { ...given, scaling, isTurned: false };
  const treatment = treatmentOf(weight, weight.tensors[0], step);
  return { ...treatment, usage: { ...treatment.usage, grid, offsets: offsetsOf(weight) } };
}
