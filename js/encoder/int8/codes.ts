// Quantizes a weight to 8-bit codes that a model can compute with.
import type { Distortion } from '../../engine/elements.js';
import { Codes, countOf } from '../../engine/encoder.js';
import { withWasm } from '../../engine/wasm.js';
import { elementTypeOf } from '../../formats/element-types.js';
import { breathe } from '../../io/platform.js';
import type { Outcome } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { isWordTable } from '../analyse/emphasis.js';
import { lineSizesOf, type Shaping } from '../analyse/shaping.js';
import { shapedTreatment } from '../analyse/treatments.js';
import { readPieces } from '../cut.js';
import { factorOf, factorsOf, fromOctaves, log2, meanOf, octavesOf } from '../octaves.js';
import { snrOf } from '../write/outcomes.js';

/** A weight is its code, times its row's scale and its column's, plus its column's offset. */
export interface ByteWeight {
  codes: Int8Array;
  rowScales: Float32Array;
  columnScales: Float32Array;
  offsets?: Float32Array;
  outcome: Outcome;
}

// Of 127. Error feedback may push a code further.
const LARGEST_CODE = 120;
// Codes on the trellis lie about this many steps apart, and it saves so many bits a value.
const [TRELLIS_UNIT, TRELLIS_SAVING] = [0.55, 0.19];
// If 8 bits allow only a step coarser than this, and than twice the planned one, outliers take their range.
const COARSEST_FORCED_STEP = 0.1;
// Squared, over the layer's signal.
const LARGEST_ACTIVATION_ERROR = 4e-3;

/** How much coarser each output's step must be for its codes to fit. */
const shiftsToFit = (peaks: Float32Array, unit: number) =>
  Int8Array.from(peaks, (peak) =>
    Math.max(0, Math.ceil(4 * octavesOf(peak / (LARGEST_CODE * unit)))),
  );

/** In bits a value: the further error, less the bits that a coarser step saves. */
const lossFrom = (shifts: Int8Array) =>
  meanOf(factorsOf(shifts).map((factor) => (factor * factor - 1) / (2 * Math.LN2) - log2(factor)));

export interface ByteOptions {
  step: number;
  /** Pieces are cut as the frames will cut the codes, since the trellis starts anew in each. */
  frameBytes: number;
  signal?: AbortSignal;
}

/** Gives the reason instead, where the weight must stay float. */
export async function quantizeToBytes(
  tensor: ModelTensor,
  shaping: Shaping,
  { step, frameBytes, signal }: ByteOptions,
): Promise<ByteWeight | string> {
  const { entry } = tensor;
  const { columns, outputsAreColumns, spread } = shaping;
  if (columns > frameBytes) return 'its rows are longer than a frame';
  if ((shaping.errorInBytes ?? 0) > LARGEST_ACTIVATION_ERROR)
    return "its layer's inputs do not fit in 8 bits";
  const offsets = isWordTable(entry) && !outputsAreColumns ? shaping.columnMeans : undefined;
  const unfitted = {
    ...shapedTreatment(shaping, entry, false).usage,
    inBytes: { avoidsTrellis: false, offsets },
  };
  const { rowPeaks, columnPeaks } = await lineSizesOf(tensor, columns, unfitted);
  const peaks = (outputsAreColumns ? columnPeaks : rowPeaks).map((peak) => peak / spread);
  const forcedStep = fromOctaves(
    meanOf(peaks.map((peak) => log2(Math.max(step, peak / LARGEST_CODE)))),
  );
  if (forcedStep > Math.max(2 * step, COARSEST_FORCED_STEP))
    return 'its codes do not fit in 8 bits';

  const [onTrellis, offTrellis] = [TRELLIS_UNIT * step, step].map((unit) =>
    shiftsToFit(peaks, unit),
  );
  const avoidsTrellis = lossFrom(offTrellis) < lossFrom(onTrellis) - TRELLIS_SAVING;
  const outputShifts = (avoidsTrellis ? offTrellis : onTrellis).map((extra, i) =>
    Math.min(127, extra + shaping.outputShifts[i]),
  );
  const treatment = shapedTreatment({ ...shaping, outputShifts }, entry, false, step);
  treatment.usage.inBytes = { avoidsTrellis, offsets };
  const { rowShifts = new Int8Array(), columnShifts = new Int8Array() } = treatment.usage;

  const width = elementTypeOf(entry.dtype)?.width ?? 4;
  const codes = new Int8Array(sizeOfShape(entry.shape));
  const rowSteps = new Float32Array(rowShifts.length);
  const distortions: Distortion[] = [];
  for await (const { piece, start, bytes } of readPieces(tensor, treatment, frameBytes * width)) {
    await breathe(signal);
    const [first, end] = [start / width, start / width + countOf(piece)];
    withWasm((wasm) => {
      const address = wasm.put(bytes);
      const quantized = new Codes(wasm, address, piece, piece.usage ?? treatment.usage, step);
      rowSteps.fill(quantized.copyTo(codes.subarray(first, end)), first / columns, end / columns);
      distortions.push(quantized.restoreTo(address));
    });
  }
  // The step goes with the outputs, so that layers with the same inputs can share their scaling.
  const [unit] = rowSteps;
  return {
    codes,
    rowScales: rowSteps.map(
      (own, row) => factorOf(rowShifts[row]) * (outputsAreColumns ? own / unit : own),
    ),
    columnScales: factorsOf(columnShifts).map((factor) =>
      outputsAreColumns ? factor * unit : factor,
    ),
    offsets,
    outcome: {
      snrDb: snrOf(distortions),
      step: Number(unit.toPrecision(4)),
      calibrated: shaping.isCalibrated || undefined,
    },
  };
}
