// How one candidate stands against another, or against a limit, allowing for chance.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import { marginOfMean, uncertaintyOfRatio } from '../../engine/outputs.js';
import type { Verdict } from './judge.js';
import type { Reading } from './meter.js';
import { isCacheOutput } from './reference.js';

const FEWEST_FOR_AN_OUTLIER = 8;
// Outputs of zeros err by 1, and another model's by more.
const BROKEN_FROM = 0.7;
// Shifted copies understate the error of a pooled embedding. For MiniLM, its ratio to the rival's was
// 4 to 9% higher on real text of another kind. For the hidden states, the two agreed within 3%.
const POOLED_ALLOWANCE = 1.08;

export type Standing = 'better' | 'worse' | undefined;

/** A cache is no result: its errors show in the others. */
export function resultsIn({ readings }: Verdict): Reading[] {
  const results = readings.filter(({ check }) => !isCacheOutput(check.name));
  return results.length > 0 ? results : readings;
}

/** Throws for a rival that errs so much that nearly any model would match it. */
export function checkRival(name: string, verdict: Verdict): void {
  for (const { check, grade, isDiscrete } of resultsIn(verdict)) {
    if (!Number.isFinite(check.relativeError))
      throw invalid(
        `the error of the rival ${name} can't be measured, as its outputs hold NaN or have other lengths: give a largest error in its place`,
      );
    if ((isDiscrete ? grade : check.relativeError) > BROKEN_FROM)
      throw invalid(
        `the rival ${name} is broken, or is another model: its output "${check.name}" differs from the original's by ${check.relativeError.toPrecision(2)}, so nearly anything would match it`,
      );
  }
}

interface Pair {
  own: Reading;
  theirs?: Reading;
  isPooled?: true;
}

/** Each result beside the other's of the same name, and again as pooled. */
function pairsOf(verdict: Verdict, other: Verdict): Pair[] {
  const others = new Map(other.readings.map((reading) => [reading.check.name, reading]));
  return resultsIn(verdict).flatMap((own) => {
    const theirs = others.get(own.check.name);
    const pairs: Pair[] = [{ own, theirs }];
    if (own.pooled && theirs?.pooled)
      pairs.push({
        own: { ...own, ...own.pooled },
        theirs: { ...theirs, ...theirs.pooled },
        isPooled: true,
      });
    return pairs;
  });
}

const lossesOn = (samples: number[], { losses }: Reading) =>
  Float64Array.from(samples, (sample) => losses.get(sample) ?? 0);

/** Leaves out a sample that errs more than all the others together. */
function withoutOutlier({ losses }: Reading): number[] {
  const half = sum(losses.values(), Number) / 2;
  const samples = [...losses.keys()];
  return samples.length < FEWEST_FOR_AN_OUTLIER
    ? samples
    : samples.filter((sample) => Number(losses.get(sample)) <= half);
}

/** The ratio of two errors, and the factor by which chance could have moved it. That goes by the `samples`, each compared with itself. */
function compare(
  own: Reading,
  other: Reading,
  samples = [...own.losses.keys()],
): { ratio: number; uncertainty: number } {
  // An output that has changed its length has one figure, and none for each sample.
  if (own.check.lengthChanged || other.check.lengthChanged)
    return { ratio: own.check.relativeError / other.check.relativeError, uncertainty: 1 };
  const uncertainty = uncertaintyOfRatio(
    lossesOn(samples, own),
    lossesOn(samples, other),
    own.freedom,
  );
  return { ratio: own.grade / other.grade, uncertainty };
}

/**
 * The upper end of the interval, in the worst output. Up to 1, it is no worse than the rival, and not
 * by luck. A rare input can blow any rounding up, and one such among few samples makes
 * an interval that nothing meets. So where `hasLargerSet` shows how rare they are, that sample counts
 * in the ratio, but not in its spread.
 */
export const upperRatioTo = (rival: Verdict, verdict: Verdict, hasLargerSet: boolean) =>
  Math.max(
    ...pairsOf(verdict, rival).map(({ own, theirs, isPooled }) => {
      if (own.grade === 0) return 0;
      if (!theirs) return Number.NaN;
      const samples = hasLargerSet && !own.isDiscrete ? withoutOutlier(own) : undefined;
      const { ratio, uncertainty } = compare(own, theirs, samples);
      return ratio * uncertainty * (isPooled ? POOLED_ALLOWANCE : 1);
    }),
  );

/** The upper end of the interval, in the worst output. NaN counts as the worst. */
export const upperErrorIn = ({ result }: Verdict) =>
  Math.max(0, ...result.outputs.map(({ relativeError, margin = 0 }) => relativeError + margin));

/** The same for a narrow source, whose inputs are all like the hardest of these samples. */
export const hardestErrorIn = ({ readings }: Verdict) =>
  Math.max(
    0,
    ...readings.map(
      ({ check: { relativeError, margin = 0 }, excessOnNarrowSource = 1 }) =>
        relativeError * excessOnNarrowSource + margin,
    ),
  );

function standingIn(own: Reading, other: Reading): Standing {
  const [isBroken, isOtherBroken] = [own, other].map(({ grade }) => Number.isNaN(grade));
  if (isBroken !== isOtherBroken) return isBroken ? 'worse' : 'better';
  // A few misses against none have no useful ratio.
  if (own.isDiscrete && other.isDiscrete) {
    const samples = [...own.losses.keys()];
    const theirs = lossesOn(samples, other);
    const differences = lossesOn(samples, own).map((loss, i) => loss - theirs[i]);
    const mean = sum(differences, Number) / samples.length;
    if (!(Math.abs(mean) > marginOfMean(differences))) return undefined;
    return mean < 0 ? 'better' : 'worse';
  }
  const { ratio, uncertainty } = compare(own, other);
  if (ratio > uncertainty) return 'worse';
  return ratio * uncertainty < 1 ? 'better' : undefined;
}

/** Worse in one output is worse. Undefined where chance could explain the differences. */
export function standingOf(verdict: Verdict, other: Verdict): Standing {
  const all = pairsOf(verdict, other).map(({ own, theirs }) => theirs && standingIn(own, theirs));
  return all.includes('worse') ? 'worse' : all.find(Boolean);
}

/** What a probe goes by. */
export const squaredErrorIn = (verdict: Verdict) =>
  sum(resultsIn(verdict), ({ squaredError }) => squaredError);
