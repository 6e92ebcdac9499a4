// A verdict as plain data, with the one sentence that sums it up.

import type { ModelInfo } from '../model/describe.js';
import type { CheckResult } from '../tuning/judge/check-result.js';
import { sentenceFor } from './sentence.js';
import type { JudgedCandidate } from './verdict.js';

export interface ModelFigures extends CheckResult {
  name: string;
  /** Of its graphs and their data. */
  bytes: number;
  /** Set for plain files, which a host would gzip. */
  gzippedBytes?: number;
}

export interface VerdictFigures extends CheckResult {
  /** The command's last sentence. */
  summary: string;
  /** False where the only sample was also fitted to. */
  heldOut: boolean;
  rival?: ModelFigures;
}

const figuresOfModel = ({ name, bytes, gzippedBytes, verdict }: JudgedCandidate): ModelFigures => ({
  name,
  bytes,
  gzippedBytes,
  ...verdict.result,
});

/** @internal */
export function figuresOf(
  { models, isHeldOut }: { models: JudgedCandidate[]; isHeldOut: boolean },
  info: ModelInfo,
): VerdictFigures {
  const [ours, rival] = models;
  return {
    ...ours.verdict.result,
    summary: sentenceFor(models, info),
    heldOut: isHeldOut,
    rival: rival && figuresOfModel(rival),
  };
}
