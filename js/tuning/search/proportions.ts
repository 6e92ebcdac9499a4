// Sets the steps in proportion, for a measure of which nothing is known but its numbers.

import { sum } from '../../base/bytes.js';
import type { Weight } from '../../encoder/analyse/analysis.js';
import { believable } from '../../encoder/plan/proportions.js';
import type { Steps } from '../../encoder/plan/steps.js';
import { scaled } from '../../encoder/plan/steps.js';
import { noCoarserThan, probe } from './probe.js';

// Coarser than calibration's, as such a measure may be noisy, or count whole mistakes.
const COARSEST_PROBE = 0.5;

/**
 * Squared errors add up and grow with the square of the step, while a halved step costs each weight
 * a bit. So at the best steps, every weight adds the same error for each of its values.
 */
export async function measureProportions(
  groups: Weight[][],
  start: Steps,
  errorOf: (steps: Steps) => Promise<number>,
): Promise<Steps> {
  const steps = noCoarserThan(COARSEST_PROBE, scaled(start, 2));
  const base = await errorOf(new Map());
  const added = async (some: Steps) => Math.abs((await errorOf(some)) - base);
  // A KL divergence grows with the square of the step, and a relative error with the step itself.
  const isSquared = (await added(scaled(steps, 1 / 2))) > 8 * (await added(scaled(steps, 1 / 8)));
  const findings = await probe(groups, steps, {
    async squaredErrorOf(some) {
      const error = await added(some);
      return isSquared ? error : error * error;
    },
  });
  const rateOf = (weight: Weight) =>
    sum(findings.get(weight) ?? [], ({ squaredError }) => squaredError) / weight.count;
  const felt = groups
    .map(([weight]) => rateOf(weight))
    .filter((rate) => rate > 0 && rate < Infinity)
    .sort((a, b) => a - b);
  const typical = felt[felt.length >> 1];
  return new Map(
    [...steps].map(([weight, step]) => [
      weight,
      typical ? step * believable(Math.sqrt(typical / rateOf(weight))) : step,
    ]),
  );
}
