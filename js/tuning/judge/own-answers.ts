// What an app answers with a candidate, beside what it answered with the original.

import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { differenceOfAnswers, plainAnswerOf } from '../run/answers.js';
import type { App } from '../run/app.js';
import { runApp } from '../run/app.js';
import { suitedFeeds } from '../run/feeds.js';
import type { Graphs } from '../run/graphs.js';
import { Player } from '../run/player.js';
import type { RuntimeOptions, Session, Values } from '../run/runtime.js';
import type { AnswerCheck } from './check-result.js';
import type { AnswerPair, Verdict } from './judge.js';

const SHOWN_ANSWERS = 3;

async function pairAnswers(
  app: App,
  candidate: Graphs,
  judged: Verdict['judged'],
  options: RuntimeOptions & Pick<JobOptions, 'onProgress'>,
): Promise<AnswerPair[]> {
  const player = Player.of(candidate, options);
  const expected = new Map(judged.map(({ number, answer }) => [number, answer?.value]));
  const pairs: AnswerPair[] = [];
  let sample = 0;
  const run = async (path: string, session: Session, feeds: Values) =>
    session.run(suitedFeeds(feeds, (await player.graphAt(path)).inputs, `sample ${sample}`));
  try {
    for await (const answer of runApp(app, player, run)) {
      if (expected.has(sample)) {
        const [original, own] = [expected.get(sample), plainAnswerOf(answer)];
        pairs.push({ sample, original, candidate: own, ...differenceOfAnswers(original, own) });
      }
      sample++;
      options.onProgress?.({ done: sample });
      if (pairs.length === expected.size) break;
    }
  } finally {
    await player.release();
  }
  if (pairs.length < expected.size)
    throw invalid(
      `the app gave only ${sample} answers with the candidate, and more with the original`,
    );
  return pairs;
}

/** With what the app answers when it runs on the candidate. Samples give no answers. */
export async function withOwnAnswers(
  verdict: Verdict,
  candidate: Graphs,
  { app, appFor }: { app?: App; appFor?(samples: number[]): App },
  options: RuntimeOptions & Pick<JobOptions, 'onProgress'>,
): Promise<Verdict> {
  const { judged } = verdict;
  if (!app) return verdict;
  if (!appFor) return withAnswers(verdict, await pairAnswers(app, candidate, judged, options));
  const samples = judged.map(({ number }) => number);
  const renumbered = judged.map((episode, number) => ({ ...episode, number }));
  const pairs = await pairAnswers(appFor(samples), candidate, renumbered, options);
  return withAnswers(
    verdict,
    pairs.map((pair) => ({ ...pair, sample: samples[pair.sample] })),
  );
}

function withAnswers(verdict: Verdict, pairs: AnswerPair[]): Verdict {
  const answers: AnswerCheck = {
    count: pairs.length,
    same: pairs.filter(({ off }) => off === 0).length,
    distance: sum(pairs, ({ off }) => off) / sum(pairs, ({ units }) => units),
    furthest: pairs
      .filter(({ off, original }) => off > 0 && !(original instanceof Float32Array))
      .sort((a, b) => b.off / b.units - a.off / a.units)
      .slice(0, SHOWN_ANSWERS)
      .map(({ sample, original, candidate }) => ({ sample, original, candidate })),
  };
  return { ...verdict, pairs, result: { ...verdict.result, answers } };
}

/** Counting equal answers means nothing for vectors, which never are, or where there is only one answer. */
export function hasCountableAnswers({ pairs = [], readings }: Verdict): boolean {
  if (pairs.some(({ original }) => original instanceof Float32Array)) return false;
  const answers = pairs.flatMap(({ original, candidate }) => [original, candidate]);
  const hasChoice = pairs.length > 0 && readings.some(({ labels }) => labels);
  return hasChoice || new Set(answers.map((answer) => JSON.stringify(answer))).size > 1;
}
