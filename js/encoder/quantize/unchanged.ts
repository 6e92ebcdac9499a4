// Which weights a base has already. They keep its codes, since quantizing them anew with a slightly
// different step would change them all.

import { bytesOf } from '../../base/bytes.js';
import type { DType } from '../../base/dtype.js';
import { errorsOfLines, hasOutlier, sumsOf } from '../../engine/lines.js';
import { decibels, differenceOf } from '../../engine/values.js';
import { breathe } from '../../io/platform.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { floatsOf, Tensor } from '../../tensor/tensor.js';
import type { Weight } from '../analyse/analysis.js';
import { mergeInto } from '../analyse/line-sizes.js';
import { treatmentOf } from '../analyse/treatments.js';
import type { Earlier } from '../base/match.js';
import { placeOf, readPieces } from '../pieces/pieces.js';
import { quantizedBytes } from '../plan/sizes.js';
import type { Steps } from '../plan/steps.js';
import { restoredFrame } from './restore.js';

// The catalog rounds to a hundredth.
const SAME_SNR_DB = 0.02;
// Any step shows how the error spreads over the lines. This is that of about 4 bits.
const TRIAL_STEP = 0.25;
// Codes are kept if the plan would give them about as many bits. More leeway makes updates smaller,
// and the whole file less even. A plan for an error allows hardly any fewer.
const [SPARE_BITS, MISSING_BITS, MISSING_BITS_IN_PLAN] = [0.4, 0.4, 0.05];
// Once kept, they stay while a budget is being met at the cost of the tensors that did change.
const SPARE_BITS_ONCE_KEPT = 1;

const floatsIn = (bytes: Uint8Array, dtype: string) =>
  floatsOf(new Tensor(dtype as DType, bytesOf(bytes).slice().buffer));

/** For a base without hashes: each row and column must be as near as quantizing would leave it. */
async function isAsNearAsBefore(
  weight: Weight,
  earlier: Earlier,
  signal?: AbortSignal,
): Promise<boolean> {
  const [tensor] = weight.tensors;
  const treatment = treatmentOf(weight, tensor, TRIAL_STEP);
  const { columns, matrices } = treatment;
  const rows = sizeOfShape(tensor.entry.shape) / columns;
  const [actual, expected] = [0, 1].map(() => ({
    rows: new Float32Array(rows),
    columns: new Float32Array(matrices * columns),
  }));
  const total = { signal: 0, noise: 0 };
  for await (const { piece, bytes } of readPieces(tensor, treatment)) {
    await breathe(signal);
    const values = floatsIn(bytes, tensor.entry.dtype);
    const before = await earlier.read((piece.start * values.length) / piece.size, values.length);
    if (!piece.columns || before?.length !== values.length) return false;
    const afresh = floatsIn(restoredFrame(bytes, [piece]), tensor.entry.dtype);
    const { firstRow, firstColumn } = placeOf(piece, tensor.entry, treatment);
    for (const [errors, restored] of [
      [actual, before],
      [expected, afresh],
    ] as const) {
      const its = errorsOfLines(values, restored, columns);
      errors.rows.set(its.rows, firstRow);
      mergeInto(errors.columns, firstColumn, its.columns, sumsOf);
    }
    const difference = differenceOf(
      { data: values, dtype: 'float32' },
      { data: before, dtype: 'float32' },
    );
    total.signal += difference.signal;
    total.noise += difference.noise;
  }
  return (
    Math.abs(decibels(total.signal, total.noise) - Number(earlier.outcome.snrDb)) <= SAME_SNR_DB &&
    !hasOutlier(actual.rows, expected.rows, columns) &&
    !hasOutlier(actual.columns, expected.columns, rows / matrices)
  );
}

/** Those whose original is the one that the base was made from. */
export async function unchangedAmong(
  weights: readonly Weight[],
  signal?: AbortSignal,
): Promise<Set<Weight>> {
  const unchanged = new Set<Weight>();
  for (const weight of weights) {
    const { earlier, hash, tensors } = weight;
    if (!earlier || !(earlier.scales || earlier.region.tensor.dtype === tensors[0].entry.dtype))
      continue;
    const isSame = earlier.outcome.hash
      ? earlier.outcome.hash === hash
      : await isAsNearAsBefore(weight, earlier, signal);
    if (isSame) unchanged.add(weight);
  }
  return unchanged;
}

/** Says which weights keep their codes at a step, given the steps that the job began with. */
export function keeperFor(unchanged: ReadonlySet<Weight>, firstSteps: Steps, isPlanned: boolean) {
  const mostMissing = isPlanned ? MISSING_BITS_IN_PLAN : MISSING_BITS;
  function isWithin(weight: Weight, step: number | undefined, mostSpare: number): boolean {
    if (!weight.earlier || !step || !unchanged.has(weight)) return false;
    const had =
      (weight.earlier.outcome.storedBytes ?? 0) / sizeOfShape(weight.tensors[0].entry.shape);
    const spareBits = 8 * (had - quantizedBytes(weight, step) / weight.count);
    return spareBits <= mostSpare && spareBits >= -mostMissing;
  }
  return (weight: Weight, step: number) => {
    const wasKept = isWithin(weight, firstSteps.get(weight), SPARE_BITS);
    return isWithin(weight, step, wasKept ? SPARE_BITS_ONCE_KEPT : SPARE_BITS);
  };
}
