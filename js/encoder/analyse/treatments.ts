// From what is known of a weight to how its regions are cut and quantized.
import { countOf } from '../../engine/encoder.js';
import type { TensorEntry } from '../../formats/format.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Supply, Treatment } from '../cut.js';
import { matrixOf } from '../matrix.js';
import type { Candidate } from './analysis.js';
import { emphasisOf } from './emphasis.js';
import type { Shaping } from './shaping.js';

function feedbackSupply(
  loadShares: () => Promise<Float32Array>,
  inputs: number,
  outputs: number,
): Supply {
  let shares: Float32Array | undefined;
  let errors: Float32Array | undefined;
  return async (piece, start) => {
    const { usage, columns } = piece;
    if (!usage || !columns) return piece;
    shares ??= await loadShares();
    if (usage.outputsAreColumns) errors ??= new Float32Array(inputs * outputs);
    const firstInput = (start * countOf(piece)) / piece.size / columns;
    return {
      ...piece,
      usage: { ...usage, feedback: { inputs, shares, carried: errors && { errors, firstInput } } },
    };
  };
}

/** For a tensor of this shape, which is that of the shaping or its transpose. */
export function shapedTreatment(
  shaping: Shaping,
  entry: TensorEntry,
  isTransposed: boolean,
  step?: number,
): Treatment {
  const { inputShifts, outputShifts, spread, shares } = shaping;
  const outputsAreColumns = shaping.outputsAreColumns !== isTransposed;
  const [rowShifts, columnShifts] = outputsAreColumns
    ? [inputShifts, outputShifts]
    : [outputShifts, inputShifts];
  return {
    columns: isTransposed ? sizeOfShape(entry.shape) / shaping.columns : shaping.columns,
    usage: {
      outputsAreColumns,
      taps: outputsAreColumns ? 0 : matrixOf(entry).usage.taps,
      rowShifts,
      columnShifts,
      spread,
    },
    breaks: [],
    step,
    startSupply:
      step && shares
        ? () => feedbackSupply(shares, inputShifts.length, outputShifts.length)
        : undefined,
  };
}

/** Twins are cut alike, and so restore alike. */
export function* treatmentsOf(
  { tensors, transposes, breaks, version, isEven, shaping }: Candidate,
  step?: number,
) {
  for (const tensor of tensors) {
    const isTransposed = transposes.has(tensor);
    const like = (isTransposed ? tensor : tensors[0]).entry;
    const { columns, usage } = matrixOf(like);
    const how = shaping
      ? shapedTreatment(shaping, like, isTransposed, step)
      : { columns, usage: { ...usage, ...(!isEven && emphasisOf(like)) }, step };
    const treatment: Treatment = { ...how, breaks, version, isCalibrated: shaping?.isCalibrated };
    for (const { region } of tensor.regions) yield [region, treatment] as const;
  }
}
