// A verdict as plain data, with the one sentence that sums it up.

import type { ModelInfo } from '../model/describe.js';
import type { CheckResult } from '../tuning/judge/check-result.js';
import { worstErrorIn } from '../tuning/judge/judge.js';
import { formatFigure, printable } from './text.js';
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

function sizeAgainst(bytes: number, other: number, name: string): string {
  const change = Math.round(100 * (bytes / other - 1));
  return change === 0
    ? `As large as ${name}.`
    : `${Math.abs(change)}% ${change < 0 ? 'smaller' : 'larger'} than ${name}.`;
}

/** @internal */
export function summaryOf([ours, rival]: JudgedCandidate[], info: ModelInfo): string {
  const errorOf = ({ verdict }: JudgedCandidate) => formatFigure(worstErrorIn(verdict.result), 2);
  if (!rival)
    return `${sizeAgainst(info.storedBytes, info.inputBytes ?? info.originalBytes, 'the original')} Its relative error is ${errorOf(ours)}.`;
  const name = printable(rival.name);
  const size = sizeAgainst(
    ours.bytes,
    rival.gzippedBytes ?? rival.bytes,
    rival.gzippedBytes ? `${name} gzipped` : name,
  );
  return `${size} Its relative error is ${errorOf(ours)}; that of ${name} is ${errorOf(rival)}.`;
}

/** @internal */
export function figuresOf(
  { models, isHeldOut }: { models: JudgedCandidate[]; isHeldOut: boolean },
  info: ModelInfo,
): VerdictFigures {
  const [ours, rival] = models;
  return {
    ...ours.verdict.result,
    summary: summaryOf(models, info),
    heldOut: isHeldOut,
    rival: rival && figuresOfModel(rival),
  };
}
