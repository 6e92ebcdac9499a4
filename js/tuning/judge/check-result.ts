// What `check` gives.

import type { OutputCheck } from './meter.js';

export interface AnswerCheck {
  count: number;
  same: number;
  /** 0 for equal answers: word edits per word, the share of other labels, or 1 − cosine. */
  distance: number;
  /** The few that differ most, unless they are vectors. */
  furthest: { sample: number; original: unknown; candidate: unknown }[];
}

export interface CheckResult {
  samples: number;
  outputs: OutputCheck[];
  /** With an app. */
  answers?: AnswerCheck;
  /** The mean time of a sample. The first, which warms up, counts only if it is the only one. */
  milliseconds: { original: number; candidate: number };
}
