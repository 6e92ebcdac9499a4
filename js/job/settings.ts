// Which stages a job's settings call for, and which settings make no job.

import { invalid } from '../base/errors.js';
import { checkLossyOptions } from '../encoder/options.js';
import { hasSize } from '../tuning/search/find-plan.js';
import type { JobSettings } from './types.js';

export const hasQualityGoal = ({ maxError, rival }: JobSettings) =>
  (maxError ?? rival) !== undefined;

export const calibrates = ({ sampling, statistics, skipsCalibration }: JobSettings) =>
  sampling !== undefined && statistics === undefined && !skipsCalibration;

/** With a size and statistics, the steps are known, and a goal is only checked at the end. */
export function searches(settings: JobSettings): boolean {
  const { plan, sampling, evaluate, statistics } = settings;
  if (plan !== undefined || !(sampling ?? evaluate)) return false;
  const hasProportions = sampling && (calibrates(settings) || statistics !== undefined);
  return !hasSize(settings) || !hasProportions;
}

export function checkSettings(settings: JobSettings): void {
  const { sampling, evaluate, maxError, rival } = settings;
  if (rival && maxError !== undefined) throw invalid('match and maxError exclude each other');
  if (hasQualityGoal(settings) && !(sampling ?? evaluate))
    throw invalid(`${rival ? 'match' : 'maxError'} needs samples`);
  // A quality goal stands for a budget.
  const withoutTarget = hasQualityGoal(settings) && { as: undefined, statistics: undefined };
  const hasBudget = checkLossyOptions({ ...settings, ...withoutTarget }, [
    'bits',
    'targetBytes',
    'plan',
  ]);
  if (hasQualityGoal(settings))
    checkLossyOptions({ ...settings, maxError: maxError ?? 0 }, ['maxError']);
  else if ((sampling ?? evaluate) && !hasBudget)
    throw invalid('samples need one of bits, targetBytes, plan, maxError and match');
}
