// A model and the inputs that it is judged on: all that `check`, a gate and a search need.

import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import type { ModelFile } from '../../model/model-file.js';
import { Graphs } from '../run/graphs.js';
import { Player } from '../run/player.js';
import type { Episode, Inputs } from '../run/recording.js';
import { record } from '../run/recording.js';
import { runControl } from './control.js';
import type { Lesson } from './float-meter.js';
import type { Verdict } from './judge.js';
import { isAllZeros, judgeGraphs, withEvidence, worstErrorIn } from './judge.js';
import { pairAnswers, withAnswers } from './own-answers.js';
import type { Reference } from './reference.js';
import { expectationsOf } from './reference.js';

// Enough to tell a ruined model from a good one, which takes little.
const EPISODES_FOR_CONTROL = 16;

export interface TrialOptions extends JobOptions {
  /** Globs of the outputs that count. */
  outputs?: string[];
  /** Runs only those that `calibrate` holds out. */
  heldOut?: boolean;
  /** The hashes of those that statistics were fitted to. They are left out. */
  fitted?: ReadonlySet<number>;
}

/** Throws if none is left. */
export async function* unseenAmong(
  episodes: AsyncIterable<Episode> | Iterable<Episode>,
  { heldOut, fitted }: Pick<TrialOptions, 'heldOut' | 'fitted'>,
): AsyncGenerator<Episode> {
  let [all, distinct, unseen] = [0, 0, 0];
  let first: Episode | undefined;
  for await (const episode of episodes) {
    first ??= episode;
    all++;
    if (!episode.isCopy) distinct++;
    if (fitted?.has(episode.hash) || (heldOut && (!episode.isHeldOut || episode.isCopy))) continue;
    unseen++;
    yield episode;
  }
  if (unseen > 0) return;
  const cause =
    distinct > 1 || fitted?.has(Number(first?.hash))
      ? 'the statistics were fitted to all of them: give others'
      : first && isAllZeros(first)
        ? 'they are all zeros: give different, real inputs'
        : all > 1
          ? `the ${all} are copies of one, so none can be held out: give different, real inputs`
          : 'one sample is too few to hold any out: give 16 or more';
  throw invalid(`these samples are no evidence, as ${cause}`);
}

/** Both models run side by side, so that no output need be kept. With `maxError` it is a gate, and runs the control. */
export async function checkCandidate(
  original: Graphs,
  candidate: Graphs,
  inputs: Inputs,
  options: TrialOptions & { maxError?: number },
): Promise<Verdict> {
  const { signal, onProgress, outputs, maxError } = options;
  const running = { runtime: inputs.runtime, signal };
  const player = Player.of(original, running);
  const forControl: Episode[] = [];
  async function* episodes() {
    for await (const episode of unseenAmong(record(original, player, inputs, options), options)) {
      if (forControl.length < EPISODES_FOR_CONTROL && !episode.isCopy)
        forControl.push({ ...episode, seen: undefined });
      yield episode;
    }
  }
  const referenceOn = (some: Iterable<Episode> | AsyncIterable<Episode>): Reference => ({
    graphs: original,
    expectations: expectationsOf(some, player),
    lessons,
    outputs,
  });
  const lessons = new Map<string, Lesson>();
  let verdict: Verdict;
  try {
    verdict = withEvidence(
      await judgeGraphs(referenceOn(episodes()), candidate, { ...running, onProgress }),
    );
    const errorOf = async (files: ModelFile[]) =>
      worstErrorIn((await judgeGraphs(referenceOn(forControl), new Graphs(files), running)).result);
    if (maxError !== undefined) await runControl(original.files, maxError, errorOf, signal);
  } finally {
    await player.release();
  }
  if (!inputs.app) return verdict;
  return withAnswers(
    verdict,
    await pairAnswers(inputs.app, candidate, verdict.judged, { ...running, onProgress }),
  );
}
