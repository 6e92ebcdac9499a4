// What `check` and `compress` say of a candidate's quality.

import { groupBy } from '../base/collections.js';
import type { Verdict } from '../tuning/judge/judge.js';
import type { OutputCheck } from '../tuning/judge/meter.js';
import { hasCountableAnswers } from '../tuning/judge/own-answers.js';
import { isCacheOutput } from '../tuning/judge/reference.js';
import { standingOf } from '../tuning/judge/standing.js';
import { formatBytes, formatFigure, formatShare, formatTable, printable } from './text.js';

export interface JudgedCandidate {
  name: string;
  bytes: number;
  /** Set for plain files, which a host would gzip. */
  gzippedBytes?: number;
  verdict: Verdict;
}

/** The first row holds the titles. After `textColumns` come figures. */
export interface Table {
  rows: string[][];
  textColumns: number;
}

const SHOWN_CHARACTERS = 200;

const formatTime = (milliseconds: number) =>
  milliseconds < 999.5
    ? `${formatFigure(milliseconds)} ms`
    : `${formatFigure(milliseconds / 1000)} s`;

function formatError({ relativeError, margin, lengthChanged }: OutputCheck): string {
  if (Number.isNaN(relativeError)) return 'not a number';
  const trust = margin && Number.isFinite(margin) ? ` ± ${formatFigure(margin, 2)}` : '';
  return formatFigure(relativeError) + trust + (lengthChanged ? ' *' : '');
}

const worstAmong = (outputs: OutputCheck[]) =>
  outputs.reduce((a, b) =>
    b.relativeError > a.relativeError || Number.isNaN(b.relativeError) ? b : a,
  );

/** The caches become one row: that of the worst. */
function folded(outputs: OutputCheck[]): OutputCheck[] {
  const caches = outputs.filter(({ name }) => isCacheOutput(name));
  if (caches.length < 2) return outputs;
  return [
    ...outputs.filter((output) => !caches.includes(output)),
    { ...worstAmong(caches), name: `the worst of ${caches.length} caches` },
  ];
}

function standingText(model: JudgedCandidate, all: JudgedCandidate[]): string {
  const others = all.filter((other) => other !== model);
  const byStanding = groupBy(others, (other) => standingOf(model.verdict, other.verdict));
  const phrases = [...byStanding].map(
    ([standing, its]) =>
      `${standing ? `${standing} than` : 'within noise of'} ${its.map(({ name }) => name).join(', ')}`,
  );
  return phrases.join('; ');
}

/** Leaves out the columns that no row fills. */
function tableOf(titles: string[], rows: string[][], textColumns: number): Table {
  const isFilled = (_: string, i: number) => rows.some((row) => row[i] !== '');
  return {
    rows: [titles, ...rows].map((row) => row.filter(isFilled)),
    textColumns: titles.slice(0, textColumns).filter(isFilled).length,
  };
}

function leadTable(models: JudgedCandidate[]): Table {
  const areCounted = models.some(({ verdict }) => hasCountableAnswers(verdict));
  const rows = models.map((model) => {
    const { name, bytes, gzippedBytes, verdict } = model;
    const { outputs, answers, milliseconds } = verdict.result;
    const worst = worstAmong(folded(outputs));
    return [
      name,
      worst.name,
      standingText(model, models),
      formatBytes(bytes),
      gzippedBytes === undefined ? '' : formatBytes(gzippedBytes),
      formatError(worst),
      answers && areCounted ? `${answers.same} of ${answers.count}` : '',
      answers && (areCounted || answers.distance > 0) ? formatFigure(answers.distance) : '',
      formatTime(milliseconds.candidate),
    ];
  });
  return tableOf(
    [
      'model',
      'worst output',
      'quality',
      'size',
      'gzipped',
      'relative error',
      'same answers',
      'distance',
      'a sample',
    ],
    rows,
    3,
  );
}

function outputTable(models: JudgedCandidate[]): Table {
  const rows = models.flatMap(({ name, verdict }) =>
    folded(verdict.result.outputs).map((output) => [
      models.length > 1 ? name : '',
      output.name,
      formatError(output),
      output.cosine.toFixed(5),
      output.top1Agreement === undefined ? '' : formatShare(output.top1Agreement, 1),
      output.kl === undefined ? '' : formatFigure(output.kl),
      String(output.worstSample),
    ]),
  );
  return tableOf(
    ['model', 'output', 'relative error', 'cosine', 'top-1', 'KL', 'worst sample'],
    rows,
    2,
  );
}

function furthestAnswers({ name, verdict }: JudgedCandidate): string | undefined {
  const shown = (answer: unknown) => JSON.stringify(answer).slice(0, SHOWN_CHARACTERS);
  const rows = (verdict.result.answers?.furthest ?? []).flatMap(
    ({ sample, original, candidate }) => [
      [`sample ${sample}`, 'original', shown(original)],
      ['', 'this', shown(candidate)],
    ],
  );
  return rows.length > 0
    ? `The answers of ${printable(name)} that differ most:\n${formatTable(rows, 3)}`
    : undefined;
}

/** The demo shows these too. */
export function verdictParts(models: JudgedCandidate[]) {
  const hasChanged = models.some(({ verdict }) =>
    verdict.result.outputs.some(({ lengthChanged }) => lengthChanged),
  );
  return {
    lead: leadTable(models),
    outputs: outputTable(models),
    footnote: hasChanged
      ? '* This output changed its length, as speech does, so this is the error of the layers themselves. Listen to the result.'
      : undefined,
  };
}

/** `samples` says what they were judged on. */
export function verdictText(samples: string, models: JudgedCandidate[]): string {
  const { lead, outputs, footnote } = verdictParts(models);
  const textOf = ({ rows, textColumns }: Table) => formatTable(rows, textColumns);
  return [
    `On ${samples}:\n${textOf(lead)}`,
    textOf(outputs),
    ...models.map(furthestAnswers),
    footnote,
  ]
    .filter(Boolean)
    .join('\n\n');
}
