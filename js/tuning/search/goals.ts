// What a search on recorded episodes aims for: an error, or a rival.

import { invalid } from '../../base/errors.js';
import type { Files } from '../../base/options.js';
import type { Verdict } from '../judge/judge.js';
import { judgeGraphs, withEvidence, worstErrorIn } from '../judge/judge.js';
import type { Reference } from '../judge/reference.js';
import { ratioTo } from '../judge/standing.js';
import { type Graphs, withGraphs } from '../run/graphs.js';
import type { RuntimeOptions } from '../run/runtime.js';
import type { Objective } from './find-plan.js';

export interface QualityGoal extends Objective {
  /** The rival's own, on the held-out samples. */
  rival?: Verdict;
}

/** Throws if the reference is no evidence. The error against a `rival` is a ratio. */
export async function qualityGoalFor(
  reference: Reference,
  goal: { maxError?: number; rival?: Graphs },
  options: RuntimeOptions,
): Promise<QualityGoal> {
  const verdictOn = (model: Files<Uint8Array>) =>
    withGraphs(model, { signal: options.signal }, (graphs) =>
      judgeGraphs(reference, graphs, options),
    );
  const rival = withEvidence(await judgeGraphs(reference, goal.rival ?? reference.graphs, options));
  if (!goal.rival)
    return {
      limit: goal.maxError,
      errorOf: async (model) => worstErrorIn((await verdictOn(model)).result),
    };
  if (!Number.isFinite(worstErrorIn(rival.result)))
    throw invalid(
      "the rival's error can't be measured, as its outputs hold NaN or have other lengths: give a largest error in its place",
    );
  return {
    rival,
    limit: 1,
    limitName: "the rival's",
    errorOf: async (model) => ratioTo(rival, await verdictOn(model)),
  };
}
