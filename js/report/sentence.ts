// The sentence that a job ends with: what was saved, and what it cost.

import { sum } from '../base/bytes.js';
import type { ModelInfo } from '../model/describe.js';
import { type Verdict, worstErrorIn } from '../tuning/judge/judge.js';
import { hasCountableAnswers } from '../tuning/judge/own-answers.js';
import { resultsIn } from '../tuning/judge/standing.js';
import { formatFigure, printable } from './text.js';
import type { JudgedCandidate } from './verdict.js';

interface Changes {
  changed: number;
  count: number;
  noun: string;
}

function changesIn(verdict: Verdict): Changes | undefined {
  const { pairs } = verdict;
  const [{ labels }, ...others] = resultsIn(verdict);
  if (!pairs) return labels && others.length === 0 ? { ...labels, noun: 'labels' } : undefined;
  if (!hasCountableAnswers(verdict)) return undefined;
  const count = sum(pairs, ({ units }) => units);
  const noun =
    count > pairs.length ? 'words' : labels?.count === pairs.length ? 'labels' : 'answers';
  return { changed: sum(pairs, ({ off }) => off), count, noun };
}

function sizeAgainst(bytes: number, other: number, name: string): string {
  const change = Math.round(100 * (bytes / other - 1));
  return change === 0
    ? `As large as ${name}.`
    : `${Math.abs(change)}% ${change < 0 ? 'smaller' : 'larger'} than ${name}.`;
}

export function sentenceFor([ours, rival]: JudgedCandidate[], info: ModelInfo): string {
  const errorOf = ({ verdict }: JudgedCandidate) => formatFigure(worstErrorIn(verdict.result), 2);
  const own = changesIn(ours.verdict);
  const changes = own && `It changes ${own.changed} of ${own.count} ${own.noun}`;
  const error = `Its relative error is ${errorOf(ours)}`;
  if (!rival) {
    const size = sizeAgainst(
      info.storedBytes,
      info.inputBytes ?? info.originalBytes,
      'the original',
    );
    return `${size} ${changes ?? error}.`;
  }
  const { bytes, gzippedBytes } = rival;
  const name = printable(rival.name);
  const size = sizeAgainst(
    ours.bytes,
    gzippedBytes ?? bytes,
    gzippedBytes ? `${name} gzipped` : name,
  );
  const theirs = changesIn(rival.verdict);
  return changes && theirs
    ? `${size} ${changes}; ${name} changes ${theirs.changed}.`
    : `${size} ${error}; that of ${name} is ${errorOf(rival)}.`;
}
