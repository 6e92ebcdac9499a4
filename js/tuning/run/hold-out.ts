// Which samples a model is fitted to, and which it is judged on.

import { bytesOf } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { areNearlyEqual } from '../../engine/augment.js';
import { sameShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Episode } from './episode.js';
import { hashOfTensor } from './recorder.js';

// Multiples of an irrational number, less their whole part, fill the range from 0 to 1 evenly, and
// have no period that the kinds in a file could share.
const [GOLDEN_RATIO, PLASTIC_RATIO] = [1.618033988749895, 1.324717957244746];

export const HELD_OUT_SHARE = 1 / 4;

/** Of the distinct samples, by their place among them. The second is the first that is held out. */
export const isHeldOutPlace = (place: number) => (place * GOLDEN_RATIO + 0.5) % 1 < HELD_OUT_SHARE;

/** From 0 to 1. Those below any limit are drawn evenly from all of the samples. */
export const rankOf = ({ number }: Episode) => (number * PLASTIC_RATIO) % 1;

/** So that whoever takes only the first few still meets every part of the file. */
export const inEvenOrder = (episodes: readonly Episode[]) =>
  episodes.toSorted((a, b) => rankOf(a) - rankOf(b));

/**
 * The hashes of the samples that statistics were fitted to. Where statistics don't record theirs,
 * `'not held out'` stands for all that calibration would have taken.
 */
export type Fitted = ReadonlySet<number> | 'not held out';

const isZero = ({ data }: ForeignTensor) =>
  ArrayBuffer.isView(data) && bytesOf(data).every((byte) => byte === 0);

/** Masks that were filled in are no part of what was given. */
export const isAllZeros = ({ runs: [{ feeds }] }: Episode) =>
  Object.entries(feeds).every(
    ([name, tensor]) => isZero(tensor) || /(mask|position_ids)$/.test(name),
  );

/** Whether the two were fed the same, but for differences that no real inputs would stay within. */
export const areAlike = (a: Episode, b: Episode) =>
  a.runs.length === b.runs.length &&
  a.runs.every(({ feeds }, i) =>
    Object.entries(feeds).every(([name, tensor]) => {
      const other = b.runs[i].feeds[name];
      if (!other || !sameShape(tensor.dims, other.dims)) return false;
      return tensor.type === 'float32'
        ? areNearlyEqual(tensor.data as Float32Array, other.data as Float32Array)
        : hashOfTensor(tensor) === hashOfTensor(other);
    }),
  );

/** The episodes that are evidence. Throws if none is left. */
export async function* unseenAmong(
  episodes: AsyncIterable<Episode> | Iterable<Episode>,
  fitted: Fitted = new Set(),
): AsyncGenerator<Episode> {
  const isSeen = ({ hash, isHeldOut, isCopy }: Episode) =>
    fitted === 'not held out' ? !isHeldOut || isCopy : fitted.has(hash);
  let [all, distinct, unseen] = [0, 0, 0];
  let first: Episode | undefined;
  for await (const episode of episodes) {
    first ??= episode;
    all++;
    if (!episode.isCopy) distinct++;
    if (isSeen(episode)) continue;
    unseen++;
    yield episode;
  }
  if (unseen > 0) return;
  const cause =
    fitted !== 'not held out'
      ? 'the statistics were fitted to all of them: give others'
      : first && isAllZeros(first)
        ? 'they are all zeros: give different, real inputs'
        : all > distinct
          ? `the ${all} are copies of one, so none can be held out: give different, real inputs`
          : 'one sample is too few to hold any out: give 16 or more';
  throw invalid(`these samples are no evidence, as ${cause}`);
}
