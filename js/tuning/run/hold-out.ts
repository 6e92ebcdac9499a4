// Which samples a model is fitted to, and which it is judged on.

import { bytesOf } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import type { Episode } from './recording.js';

/** Of the distinct samples, by their place among them: every eighth, from the second on. */
export const isHeldOutPlace = (place: number) => place % 8 === 1;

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
