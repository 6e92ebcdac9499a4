// How one candidate stands against another, on the same samples.

import { sum } from '../../base/bytes.js';
import type { Verdict } from './judge.js';
import { marginOfMean } from './meter.js';
import { isCacheOutput } from './reference.js';

const counted = ({ readings }: Verdict) => {
  const results = readings.filter(({ check }) => !isCacheOutput(check.name));
  return results.length > 0 ? results : readings;
};

/** Up to 1, it is no worse than the rival in any output. It grows about as the steps do. */
export function ratioTo(rival: Verdict, verdict: Verdict): number {
  const grades = new Map(counted(rival).map(({ check, grade }) => [check.name, grade]));
  return Math.max(
    ...counted(verdict).map(({ check, grade }) =>
      grade === 0 ? 0 : grade / Number(grades.get(check.name)),
    ),
  );
}

/** Undefined where chance could explain the difference. Each sample is compared with itself. */
export function standingOf(verdict: Verdict, other: Verdict): 'better' | 'worse' | undefined {
  const lossOf = (one: Verdict, sample: number) =>
    sum(counted(one), ({ losses }) => losses.get(sample) ?? 0);
  const differences = verdict.judged
    .filter(({ isCopy }) => !isCopy)
    .map(({ number }) => lossOf(verdict, number) - lossOf(other, number));
  const mean = sum(differences, Number) / differences.length;
  if (!(Math.abs(mean) > (marginOfMean(differences) ?? Infinity))) return undefined;
  return mean < 0 ? 'better' : 'worse';
}

/** What a probe goes by. A cache is no result: its errors show in the others. */
export const harmIn = (verdict: Verdict) => sum(counted(verdict), ({ harm }) => harm);
