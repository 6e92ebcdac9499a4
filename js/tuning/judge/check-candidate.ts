// Runs a candidate beside the original on samples, as `check` and a gate do.

import type { JobOptions } from '../../base/options.js';
import type { ModelFile } from '../../model/model-file.js';
import type { Episode } from '../run/episode.js';
import { Graphs } from '../run/graphs.js';
import { type Fitted, unseenAmong } from '../run/hold-out.js';
import { Player } from '../run/player.js';
import type { Inputs } from '../run/recording.js';
import { record } from '../run/recording.js';
import { runControl } from './control.js';
import type { Layouts } from './float-meter.js';
import type { Verdict } from './judge.js';
import { judgeGraphs, withEvidence, worstErrorIn } from './judge.js';
import { withOwnAnswers } from './own-answers.js';
import type { Reference } from './reference.js';
import { expectationsOf } from './reference.js';

// Enough to tell a ruined model from a good one, which takes little.
const EPISODES_FOR_CONTROL = 16;

export interface CheckSettings extends JobOptions {
  /** Globs of the outputs that count. */
  outputs?: string[];
  /** The samples to leave out. */
  fitted?: Fitted;
  maxError?: number;
}

/** Both models run side by side, so that no output need be kept. With `maxError` it is a gate, and runs the control. */
export async function checkCandidate(
  original: Graphs,
  candidate: Graphs,
  inputs: Inputs,
  options: CheckSettings,
): Promise<Verdict> {
  const { signal, onProgress, outputs, maxError } = options;
  const running = { runtime: inputs.runtime, signal };
  const player = Player.of(original, running);
  const forControl: Episode[] = [];
  async function* episodes() {
    for await (const episode of unseenAmong(
      record(original, player, inputs, options),
      options.fitted,
    )) {
      if (forControl.length < EPISODES_FOR_CONTROL && !episode.isCopy)
        forControl.push({ ...episode, seen: undefined });
      yield episode;
    }
  }
  const referenceOn = (some: Iterable<Episode> | AsyncIterable<Episode>): Reference => ({
    graphs: original,
    expectations: expectationsOf(some, player),
    layouts,
    outputs,
  });
  const layouts: Layouts = new Map();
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
  return withOwnAnswers(verdict, candidate, inputs, { ...running, onProgress });
}
