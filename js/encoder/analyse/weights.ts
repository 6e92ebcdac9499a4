// From a candidate and the survey of its pieces to a weight.

import { sum } from '../../base/bytes.js';
import { RUNGS } from '../../engine/encoder.js';
import { finestWithinRange, largerOf, stepsWithinRange } from '../../engine/lines.js';
import type { ModelTensor } from '../../model/tensors.js';
import { placeOf } from '../pieces/pieces.js';
import type { Weight, WeightCandidate } from './analysis.js';
import { mergeInto } from './line-sizes.js';
import { REASONS_BY_FINDING } from './reasons.js';
import type { Scaling } from './scaling.js';
import type { Survey, SurveyedPiece } from './survey.js';

// About 16 bits a weight.
export const FINEST_STEP = 1 / 16384;
// Outliers may take up the range of a weight's codes. It becomes floats once the step that they force
// is coarser than twice the planned one, and than these: see `exceedsRange`.
const [COARSEST_IN_PRODUCT, COARSEST_ELSEWHERE] = [0.1, 0.05];
// The range of 8 bits then holds little more than a block's usual peak.
const FINEST_IN_BLOCKS = 1 / 32;
// What exact coding leaves of weights, where it was not measured.
const USUAL_EXACT_SHARE = 0.85;
// Two versions of a tensor pass for one about once in 10¹⁴ times. Each digit costs the catalog half a byte.
const HASH_BITS = 48;

export const largestCodeOf = ({ constraints }: WeightCandidate) =>
  constraints.codeRanges?.at(-1) ?? Infinity;

function rangeFrom(
  { tensors: [{ entry }] }: WeightCandidate,
  { view, outputShifts }: Scaling,
  pieces: SurveyedPiece[],
) {
  const peaks = new Float32Array(outputShifts.length);
  for (const { piece, peaks: its } of pieces) {
    const { firstRow, firstColumn } = placeOf(piece, entry, view);
    mergeInto(peaks, view.usage.outputsAreColumns ? firstColumn : firstRow, its, largerOf);
  }
  return {
    peaks,
    suitsTrellis: 2 * sum(pieces, (one) => Number(one.suitsTrellis)) > pieces.length,
  };
}

/** As floats, a product would be slower, so only most of its outputs count. Other layers lose nothing but size. */
export function exceedsRange(
  candidate: WeightCandidate,
  peaks: Float32Array,
  step: number,
): boolean {
  const { geometricMean, rootMeanSquare } = stepsWithinRange(peaks, step, largestCodeOf(candidate));
  return candidate.constraints.roundsInputs
    ? geometricMean > Math.max(2 * step, COARSEST_IN_PRODUCT)
    : rootMeanSquare > Math.max(2 * step, COARSEST_ELSEWHERE);
}

const finestStepOf = (candidate: WeightCandidate, peaks: Float32Array) =>
  exceedsRange(candidate, peaks, FINEST_STEP)
    ? FINEST_STEP
    : Math.max(FINEST_STEP, finestWithinRange(peaks, largestCodeOf(candidate)));

/** One piece can spoil a tensor. The other findings describe it only if most of it shows them. */
function reasonIn(pieces: SurveyedPiece[], isReleased: boolean): string | undefined {
  const findings = pieces.map(({ finding }) => finding).filter((finding) => finding !== 'zeros');
  const isUsual = (kind: string) =>
    findings.filter((finding) => finding === kind).length / findings.length >= 0.5;
  const finding =
    findings.find((kind) => kind === 'notFinite' || kind === 'sentinels') ??
    (['outOfRange', 'mask', 'computed'] as const).find(isUsual);
  if (finding === 'computed' && isReleased) return undefined;
  return finding && REASONS_BY_FINDING[finding];
}

/** A `reason` says that it must stay exact after all. */
export function surveyed(
  candidate: WeightCandidate,
  found: Survey,
): { weight: Weight; reason?: string } {
  const { tensors, scaling, constraints } = candidate;
  const piecesIn = ({ regions }: ModelTensor) =>
    regions.flatMap(({ region }) => found.pieces.get(region) ?? []);
  const pieces = tensors.flatMap(piecesIn);
  const range =
    constraints.codeRanges && !constraints.block && scaling
      ? rangeFrom(candidate, scaling, piecesIn(tensors[0]))
      : undefined;
  const hash = found.hashes.get(tensors[0].regions[0].region);
  const weight = {
    ...candidate,
    exactBytes: sum(
      pieces,
      ({ exactBytes, piece }) => exactBytes || USUAL_EXACT_SHARE * piece.size,
    ),
    bytesByRung: Array.from({ length: RUNGS }, (_, rung) =>
      sum(pieces, ({ bytesByRung }) => bytesByRung[rung]),
    ),
    hash:
      hash === undefined || candidate.breaks.length > 0
        ? undefined
        : BigInt.asUintN(HASH_BITS, hash).toString(16),
    range,
    finestStep: range
      ? finestStepOf(candidate, range.peaks)
      : constraints.block
        ? FINEST_IN_BLOCKS
        : FINEST_STEP,
  };
  return { weight, reason: reasonIn(pieces, candidate.isReleased) };
}
