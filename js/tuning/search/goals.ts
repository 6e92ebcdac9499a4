// What a search on recorded episodes aims for: an error, or a rival. It must hold on the held-out
// samples and on shifted copies of them, each at the upper end of its 95% interval.

import { invalid } from '../../base/errors.js';
import type { Files } from '../../base/options.js';
import { samplesForRatio } from '../../engine/outputs.js';
import { judge, type Verdict, withEvidence, worstErrorIn } from '../judge/judge.js';
import type { KeptReference, Reference } from '../judge/reference.js';
import {
  checkRival,
  hardestErrorIn,
  resultsIn,
  upperErrorIn,
  upperRatioTo,
} from '../judge/standing.js';
import { type Graphs, withGraphs } from '../run/graphs.js';
import { HELD_OUT_SHARE } from '../run/hold-out.js';
import { Player } from '../run/player.js';
import type { RuntimeOptions } from '../run/runtime.js';
import type { Objective } from './find-plan.js';

// With fewer, even the spread between samples is unknown.
const FEWEST_HELD_OUT = 4;
// Allowing for more chance than this would cost over half a bit for each weight.
const MOST_UNCERTAINTY = 1.5;

export interface QualityGoal extends Objective {
  /** The rival's own, on each of the references. */
  rival?: Verdict[];
}

export interface Rival {
  name: string;
  graphs: Graphs;
}

/** The candidate's sessions are opened once for all references. */
async function judgeOnAll(
  references: Reference[],
  graphs: Graphs,
  options: RuntimeOptions,
): Promise<Verdict[]> {
  const player = Player.of(graphs, options);
  const verdicts: Verdict[] = [];
  try {
    for (const reference of references)
      verdicts.push(await judge(reference, { player, graphs }, options));
  } finally {
    await player.release();
  }
  return verdicts;
}

const errorIn = ({ result }: Verdict) => worstErrorIn(result);

function checkCount({ judged }: Verdict, needed: number, goal: string): void {
  const count = judged.filter(({ isCopy }) => !isCopy).length;
  if (count >= needed) return;
  // The share is met only on average.
  const inAll = Math.ceil(needed / HELD_OUT_SHARE) + (needed > FEWEST_HELD_OUT ? 8 : 0);
  throw invalid(
    `too few samples to show that the result ${goal}: that takes ${needed} to judge by, and there are ${count}. A quarter is held out for that, so give ${inAll} or more`,
  );
}

/**
 * The first reference has the held-out samples, and `exact` is the original's own verdict on them.
 * Throws if they are too few. The error against a `rival` is a ratio.
 */
export async function qualityGoalFor(
  references: KeptReference[],
  exact: Verdict,
  { maxError, rival }: { maxError?: number; rival?: Rival },
  options: RuntimeOptions,
): Promise<QualityGoal> {
  const verdictsOn = (model: Files<Uint8Array>) =>
    withGraphs(model, { signal: options.signal }, (graphs) =>
      judgeOnAll(references, graphs, options),
    );
  if (!rival) {
    if (maxError) {
      // Even without one wrong label, there is a margin. It halves with twice the samples.
      const forLabels = Math.ceil((exact.judged.length * upperErrorIn(exact)) / maxError);
      checkCount(exact, Math.max(FEWEST_HELD_OUT, forLabels), `stays within ${maxError}`);
    }
    async function errorOf(model: Files<Uint8Array>): Promise<number> {
      const [heldOut, ...shifted] = await verdictsOn(model);
      if (!maxError) return errorIn(heldOut);
      return Math.max(upperErrorIn(heldOut), ...shifted.map(hardestErrorIn));
    }
    return { limit: maxError, errorOf };
  }
  const theirs = await judgeOnAll(references, rival.graphs, options);
  checkRival(rival.name, withEvidence(theirs[0]));
  const needed = resultsIn(theirs[0]).map(({ freedom }) =>
    samplesForRatio(MOST_UNCERTAINTY, freedom),
  );
  checkCount(theirs[0], Math.max(FEWEST_HELD_OUT, ...needed), `is no worse than ${rival.name}`);
  return {
    rival: theirs,
    limit: 1,
    limitName: "the rival's",
    errorOf: async (model) =>
      Math.max(
        ...(await verdictsOn(model)).map((own, i) =>
          upperRatioTo(theirs[i], own, i < references.length - 1),
        ),
      ),
  };
}
