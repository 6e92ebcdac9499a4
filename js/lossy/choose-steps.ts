import { invalid } from '../errors.js';
import { type Budget, meetBudget } from './budget.js';
import { defaultShares } from './default-shares.js';
import type { Passes } from './passes.js';
import { type Plan, stepsOf } from './plan.js';
import type { Steps } from './steps.js';
import { findWeights, keptBy } from './weights.js';

interface LossyOptions extends Budget {
  plan?: Plan;
  maxError?: number;
  keep?: string[];
}

/** Returns whether one of the `goals` was given. */
export function checkLossyOptions(options: LossyOptions, goals: (keyof LossyOptions)[]): boolean {
  const given = goals.filter((name) => options[name] !== undefined);
  if (given.length > 1) throw invalid(`${given[0]} and ${given[1]} exclude each other`);
  const [name] = given;
  const value = options[name];
  if (
    name &&
    name !== 'plan' &&
    !(Number.isFinite(value) && (Number(value) > 0 || (name === 'maxError' && value === 0)))
  ) {
    throw invalid(`${name} must be a number above 0, not ${String(value)}`);
  }
  const { keep = [] } = options;
  if (!Array.isArray(keep) || keep.some((glob) => typeof glob !== 'string'))
    throw invalid('keep must be an array of strings');
  return given.length > 0;
}

/** None, for lossless compression. */
export async function chooseSteps(
  passes: Passes,
  { bits, targetBytes, plan, keep }: LossyOptions,
): Promise<Steps> {
  const { files } = passes;
  if (bits === undefined && targetBytes === undefined && plan === undefined) {
    if (keep) keptBy(keep, files);
    return new Map();
  }
  const weights = await findWeights(files, keep);
  if (plan !== undefined) return (await passes.trial(stepsOf(plan, files, weights))).steps;
  return meetBudget(passes, defaultShares(weights), { bits, targetBytes });
}
