// How one candidate stands against another, on the same samples.

import { sum } from '../../base/bytes.js';
import { marginOfMean } from '../../engine/outputs.js';
import type { Verdict } from './judge.js';
import type { Reading } from './meter.js';
import { isCacheOutput } from './reference.js';

const counted = ({ readings }: Verdict) => {
  const results = readings.filter(({ check }) => !isCacheOutput(check.name));
  return results.length > 0 ? results : readings;
};

// Few samples would otherwise cost whole bits. This much is a third of one.
const MOST_ALLOWED_FOR_CHANCE = 1.25;

/** How much larger the ratio of two grades could be with other such samples. */
function allowanceForChance(own: Reading, rival: Reading, samples: number[]): number {
  const [ours, theirs] = [own, rival].map(({ losses }) => {
    const values = samples.map((sample) => losses.get(sample) ?? 0);
    const mean = sum(values, Number) / values.length;
    return values.map((value) => value / mean);
  });
  const margin = marginOfMean(Float64Array.from(ours, (share, i) => share - theirs[i]));
  return Math.min(MOST_ALLOWED_FOR_CHANCE, Math.sqrt(1 + (margin || 0)));
}

const distinctSamplesOf = ({ judged }: Verdict) =>
  judged.filter(({ isCopy }) => !isCopy).map(({ number }) => number);

/** Up to 1, it is no worse than the rival in any output, and not by luck. It grows about as the steps do. */
export function ratioTo(rival: Verdict, verdict: Verdict): number {
  const rivals = new Map(counted(rival).map((reading) => [reading.check.name, reading]));
  const samples = distinctSamplesOf(verdict);
  return Math.max(
    ...counted(verdict).map((own) => {
      if (own.grade === 0) return 0;
      const theirs = rivals.get(own.check.name);
      return theirs ? (own.grade / theirs.grade) * allowanceForChance(own, theirs, samples) : NaN;
    }),
  );
}

/** Undefined where chance could explain the difference. Each sample is compared with itself. */
export function standingOf(verdict: Verdict, other: Verdict): 'better' | 'worse' | undefined {
  const lossOf = (one: Verdict, sample: number) =>
    sum(counted(one), ({ losses }) => losses.get(sample) ?? 0);
  const differences = distinctSamplesOf(verdict).map(
    (sample) => lossOf(verdict, sample) - lossOf(other, sample),
  );
  const mean = sum(differences, Number) / differences.length;
  if (!(Math.abs(mean) > marginOfMean(Float64Array.from(differences)))) return undefined;
  return mean < 0 ? 'better' : 'worse';
}

/** What a probe goes by. A cache is no result: its errors show in the others. */
export const squaredErrorIn = (verdict: Verdict) =>
  sum(counted(verdict), ({ squaredError }) => squaredError);
