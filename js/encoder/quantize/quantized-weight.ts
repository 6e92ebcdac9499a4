// Stage 5: from a weight and its step to its codes and their scales.

import { blockAt } from '../../engine/encoder.js';
import { factorsOf, fitRange, scaledBy } from '../../engine/lines.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Weight } from '../analyse/analysis.js';
import { integerTreatmentOf, offsetsOf, treatmentOf } from '../analyse/treatments.js';
import { exceedsRange, largestCodeOf } from '../analyse/weights.js';
import type { Earlier } from '../base/match.js';
import type { Supply, Treatment } from '../pieces/treatment.js';
import { blockCodes } from './block-codes.js';
import type { IntegerWeights } from './integer-weights.js';
import { ofCodes } from './integer-weights.js';

/**
 * Codes are never whole in memory. They stand here as a treatment, by which each frame makes its own
 * on any thread, and hands them to the coder with their pattern.
 */
export interface QuantizedWeight {
  readonly weight: Weight;
  /** For a tensor that stays in its place. The decoder applies the scales. */
  inPlace(tensor: ModelTensor): Treatment;
  /** Set where the constraints ask for it. */
  readonly integers?: IntegerWeights;
  /** Why there are no integer weights after all. */
  readonly floatBecause?: string;
}

/** Of floats, a piece that was cut another way has no block to keep, and is quantized like any other. */
const earlierBlocks =
  ({ file: { tpz }, region, outcome, scales }: Earlier): Supply =>
  async (piece) => {
    // The base was made for a target of another precision.
    if (!scales && piece.element !== region.tensor.dtype) return piece;
    const offset = region.offset + piece.start;
    const frame = await tpz.frameAt(offset);
    const found = frame && blockAt(frame.stored, frame.size, offset - frame.offset, piece.size);
    const block = found?.length ? found : undefined;
    if (!block && !scales) return piece;
    const distortion = {
      signal: piece.size,
      noise: piece.size * 10 ** (-Number(outcome.snrDb) / 10),
      medianStep: outcome.step ?? 0,
    };
    return {
      ...piece,
      earlier: { block, restored: await tpz.read(offset, piece.size), distortion },
    };
  };

async function keptCodes(
  weight: Weight,
  step: number,
  earlier: Earlier,
): Promise<IntegerWeights | undefined> {
  const { region, outcome } = earlier;
  if (!earlier.scales) return undefined;
  const [smallest] = weight.constraints.codeRanges ?? [];
  const isNarrow =
    region.tensor.dtype === 'int8' || region.length < sizeOfShape(weight.tensors[0].entry.shape);
  const largestCode = isNarrow ? smallest : largestCodeOf(weight);
  const grid = { unit: outcome.step ?? 0, largestCode, isOnTrellis: false };
  const codes = {
    ...ofCodes(weight, integerTreatmentOf(weight, step, grid)),
    startSupply: () => earlierBlocks(earlier),
  };
  return { ...(await earlier.scales()), codes, largestCode };
}

/** Undefined where the range of the codes would force too coarse a step. */
function freshCodes(weight: Weight, step: number): IntegerWeights | undefined {
  const { scaling, range, constraints, earlier } = weight;
  if (!scaling || !range) return undefined;
  const { peaks, suitsTrellis } = range;
  const widest = largestCodeOf(weight);
  if (exceedsRange(weight, peaks, step)) return undefined;
  const {
    shifts,
    unit: spreads,
    isOnTrellis,
    neededRange,
  } = fitRange(peaks, scaling.outputShifts, step, widest, suitsTrellis);
  // Codes of another type than the base's could not be told from them.
  const needed = earlier?.region.tensor.dtype === 'uint8' ? widest : neededRange;
  const largestCode = constraints.codeRanges?.find((largest) => largest >= needed) ?? widest;
  const unit = Math.fround(scaling.spread * spreads);

  const treatment = integerTreatmentOf(
    { ...weight, scaling: { ...scaling, outputShifts: shifts } },
    step,
    { unit, largestCode, isOnTrellis },
  );
  const codes = ofCodes(weight, treatment);
  // The unit goes with the outputs, so that layers with the same inputs can share their scaling.
  const [ofInputs, ofOutputs] = [factorsOf(scaling.inputShifts), scaledBy(factorsOf(shifts), unit)];
  const [rowScales, columnScales] = scaling.view.usage.outputsAreColumns
    ? [ofInputs, ofOutputs]
    : [ofOutputs, ofInputs];
  return { codes, largestCode, rowScales, columnScales, offsets: offsetsOf(weight) };
}

/** With `keepsCodes`, it stays what it is in the base. */
export async function quantizeWeight(
  weight: Weight,
  step: number,
  keepsCodes: boolean,
): Promise<QuantizedWeight> {
  const kept = keepsCodes ? weight.earlier : undefined;
  function inPlace(tensor: ModelTensor): Treatment {
    const treatment = treatmentOf(weight, tensor, step);
    if (!kept || kept.scales || weight.transposes.has(tensor)) return treatment;
    return { ...treatment, startSupply: () => earlierBlocks(kept) };
  }
  const {
    scaling,
    constraints: { codeRanges, block, floatBecause },
  } = weight;
  if (!codeRanges) return { weight, inPlace, floatBecause };
  const integers =
    (kept && (await keptCodes(weight, step, kept))) ??
    (block && scaling ? await blockCodes(weight, scaling, block, step) : freshCodes(weight, step));
  return {
    weight,
    inPlace,
    integers,
    floatBecause: integers ? undefined : 'its codes do not fit in 8 bits',
  };
}
