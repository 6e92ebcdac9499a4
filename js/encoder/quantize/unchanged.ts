// Which weights a base has already. They keep its codes, since quantizing them anew with a slightly
// different step would change them all.

import { bytesOf, sum } from '../../base/bytes.js';
import type { DType } from '../../base/dtype.js';
import { errorsOfLines, fromOctaves, hasOutlier, sumsOf } from '../../engine/lines.js';
import { decibels, differenceOf } from '../../engine/values.js';
import { breathe } from '../../io/platform.js';
import { describeModel } from '../../model/describe.js';
import type { ModelFile } from '../../model/model-file.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { floatsOf, Tensor } from '../../tensor/tensor.js';
import type { Weight } from '../analyse/analysis.js';
import { mergeInto } from '../analyse/line-sizes.js';
import { treatmentOf } from '../analyse/treatments.js';
import type { Earlier } from '../base/match.js';
import { placeOf, readPieces } from '../pieces/pieces.js';
import type { Steps } from '../plan/steps.js';
import { restoredFrame } from './restore.js';

// The catalog rounds to a hundredth.
const SAME_SNR_DB = 0.02;
// Any step shows how the error spreads over the lines. This is that of about 4 bits.
const TRIAL_STEP = 0.25;
// What reusing a base's codes may multiply the squared error by: 8% of the error itself. A plan was
// made for an error, and so allows hardly any more.
const [MOST_ERROR_IN_BUDGET, MOST_ERROR_IN_PLAN] = [1.17, 1.02];
// Codes that are this much finer than asked for, in bits, are made anew.
const MOST_SPARE_BITS = 0.4;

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
    if (earlier.scales && earlier.block !== weight.constraints.block) continue;
    const isSame = earlier.outcome.hash
      ? earlier.outcome.hash === hash
      : await isAsNearAsBefore(weight, earlier, signal);
    if (isSame) unchanged.add(weight);
  }
  return unchanged;
}

/**
 * Those of the `unchanged` weights that keep the base's codes: as many as leave the model's error
 * what it would be without a base. `fresh` is what `steps` wrote without one, with `spareBytes` of
 * the budget left, or Infinity for a plan. At those steps each value adds the same squared error, and a bit quarters it.
 */
export function reusableAmong(
  unchanged: ReadonlySet<Weight>,
  steps: Steps,
  fresh: ModelFile[],
  spareBytes: number,
): Set<Weight> {
  const storedBytes = new Map(
    describeModel(fresh).tensors.map(({ name, storedBytes }) => [name, storedBytes]),
  );
  const reused = [...unchanged]
    .filter((weight) => steps.has(weight))
    .map((weight) => {
      const [{ name, entry }] = weight.tensors;
      const extraBytes = (weight.earlier?.outcome.storedBytes ?? 0) - Number(storedBytes.get(name));
      return { weight, extraBits: (8 * extraBytes) / sizeOfShape(entry.shape) };
    })
    .filter(({ extraBits }) => extraBits <= MOST_SPARE_BITS)
    .sort((a, b) => Math.abs(a.extraBits) - Math.abs(b.extraBits));
  const all = sum(steps.keys(), ({ count }) => count);
  function squaredError(): number {
    const others = all - sum(reused, ({ weight }) => weight.count);
    const excess =
      sum(reused, ({ weight, extraBits }) => weight.count * extraBits) - 8 * spareBytes;
    if (excess > 0 && others === 0) return Infinity;
    return (
      sum(reused, ({ weight, extraBits }) => weight.count * fromOctaves(-2 * extraBits)) +
      (excess > 0 ? others * fromOctaves((2 * excess) / others) : others)
    );
  }
  const most = spareBytes === Infinity ? MOST_ERROR_IN_PLAN : MOST_ERROR_IN_BUDGET;
  while (squaredError() > most * all) reused.pop();
  return new Set(reused.map(({ weight }) => weight));
}
