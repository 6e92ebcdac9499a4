// A job's samples, from recording them to the verdict on its result.

import { invalid } from '../base/errors.js';
import { forSideInput, type JobOptions, type Source } from '../base/options.js';
import { openStatistics } from '../encoder/analyse/statistics.js';
import type { SizedSource } from '../io/reader.js';
import { formatBytes } from '../report/text.js';
import type { JudgedCandidate } from '../report/verdict.js';
import { calibrateOn } from '../tuning/calibrate/calibration.js';
import type { Spill } from '../tuning/calibrate/statistics-file.js';
import { downloadOf } from '../tuning/judge/download-size.js';
import { RUNS_TO_LEARN_FROM } from '../tuning/judge/float-meter.js';
import { judgeGraphs, judgeOriginal, type Verdict } from '../tuning/judge/judge.js';
import { withOwnAnswers } from '../tuning/judge/own-answers.js';
import {
  hasFewOutputValues,
  type KeptReference,
  keptReference,
} from '../tuning/judge/reference.js';
import { Augmenter } from '../tuning/run/augmenter.js';
import { type Episode, episodesForRuns } from '../tuning/run/episode.js';
import type { Graphs } from '../tuning/run/graphs.js';
import { type Fitted, inEvenOrder, unseenAmong } from '../tuning/run/hold-out.js';
import { checkInputs, recordAll } from '../tuning/run/recording.js';
import type { RuntimeOptions } from '../tuning/run/runtime.js';
import type { Rival } from '../tuning/search/goals.js';
import { cached, hashOfEpisodes, hashOfFiles, hashOfValue } from './cached.js';
import type { ResultCache, Sampling } from './types.js';

// Each held-out sample gets one shifted copy, or more of them up to so many runs in all.
const [SHIFTED_RUNS, SHIFTED_RUNS_FOR_FEW_VALUES, MOST_COPIES] = [128, 512, 8];
// Calibration sees copies that were shifted once, so those that judge must lie farther out.
const SHIFTS = 3;

/** The samples that saved statistics were fitted to. */
export async function fittedBy(
  statistics: Source | undefined,
  options: JobOptions,
): Promise<Fitted> {
  if (statistics === undefined) return new Set();
  const opened = await openStatistics(statistics, forSideInput(options));
  const hashes = await opened.fitted().finally(opened.close);
  return hashes.size > 0 ? hashes : 'not held out';
}

/** `paths` are those of the graphs that ran. */
export async function checkIsSmaller(result: Graphs, rival: Rival, paths: string[]): Promise<void> {
  const { bytes } = await downloadOf(result, paths);
  const { bytes: plain, gzippedBytes: theirs = plain } = await downloadOf(rival.graphs, paths);
  if (bytes <= theirs) return;
  throw invalid(
    `to be no worse than ${rival.name}, the result takes ${formatBytes(bytes)}, which is more than the ${formatBytes(theirs)} that it takes to download: ship the rival, or give more samples`,
  );
}

/** A model with its runs on the samples. */
export class Evidence {
  #key: Promise<string> | undefined;

  private constructor(
    readonly graphs: Graphs,
    readonly sampling: Sampling,
    readonly episodes: Episode[],
    readonly running: RuntimeOptions,
  ) {}

  static async record(graphs: Graphs, sampling: Sampling, options: JobOptions): Promise<Evidence> {
    const inputs = await sampling.inputsFor(graphs, options);
    checkInputs(inputs);
    const running = { runtime: sampling.runtime, signal: options.signal };
    return new Evidence(graphs, sampling, await recordAll(graphs, inputs, options), running);
  }

  /** Of the model, the samples and the runtime. */
  key(): Promise<string> {
    const { versions } = Object(Object(this.sampling.runtime).env);
    this.#key ??= hashOfFiles(this.graphs.files).then((model) =>
      hashOfValue([model, hashOfEpisodes(this.episodes), versions]),
    );
    return this.#key;
  }

  /** Returns the statistics. */
  calibrate(options: JobOptions, cache?: ResultCache, spill?: Spill): Promise<SizedSource> {
    return cached(
      cache,
      async () => `${await this.key()}.statistics`,
      () => calibrateOn(this.graphs, this.episodes, this.sampling.runtime, options, spill),
    );
  }

  /** The original's outputs on the samples that are not among the `fitted`. */
  async referenceFor(fitted: Fitted, outputs?: string[]): Promise<KeptReference> {
    const unseen = unseenAmong(this.episodes, fitted);
    const reference = { ...(await keptReference(this.graphs, unseen, this.running)), outputs };
    // Masks and groups of outputs are learnt wrongly from few runs. No weight is fitted to them, so all samples may teach them.
    const some = this.episodes.slice(0, episodesForRuns(this.episodes, RUNS_TO_LEARN_FROM));
    if (some.length <= reference.expectations.length) return reference;
    const wider = { ...(await keptReference(this.graphs, some, this.running)), outputs };
    await judgeOriginal(wider, this.running);
    return { ...reference, layouts: wider.layouts };
  }

  /** The same for shifted copies of those samples. Undefined where they can't be shifted. */
  async shiftedFrom(heldOut: KeptReference): Promise<KeptReference | undefined> {
    const { expectations, outputs } = heldOut;
    const runs = hasFewOutputValues(heldOut) ? SHIFTED_RUNS_FOR_FEW_VALUES : SHIFTED_RUNS;
    const held = inEvenOrder(expectations.map(({ episode }) => episode)).filter(
      ({ isCopy }) => !isCopy,
    );
    const count = Math.max(
      held.length,
      Math.min(MOST_COPIES * held.length, episodesForRuns(held, runs)),
    );
    const augmenter = await Augmenter.of(this.graphs, this.episodes);
    let copies = augmenter.copiesOf(held, count);
    for (let draw = 1; draw < SHIFTS; draw++)
      copies = augmenter.copiesOf(copies, copies.length, draw);
    // With copies of only a few samples, the interval is too wide to meet.
    if (new Set(copies.map(({ number }) => number)).size <= 0.75 * held.length) return undefined;
    // They learn their own layouts, as another source would: about the samples' means, the shift
    // itself would count as variation, and make every error look small.
    const reference = {
      ...(await keptReference(this.graphs, copies, this.running, count)),
      outputs,
    };
    // A detector, for one, may find nothing in them.
    const { whyNoEvidence } = await judgeOriginal(reference, this.running);
    return whyNoEvidence ? undefined : reference;
  }

  /** Throws for a model that gives NaN where the original does not. */
  async verdictOn(graphs: Graphs, reference: KeptReference): Promise<Verdict> {
    const verdict = await judgeGraphs(reference, graphs, this.running);
    const broken = verdict.result.outputs.find(
      ({ relativeError }) => !Number.isFinite(relativeError),
    );
    if (!broken || broken.lengthChanged) return verdict;
    throw invalid(
      `on the samples, the result's output "${broken.name}" holds NaN or infinity: give it more bits, or another target`,
    );
  }

  /** With its answers and its size. */
  async judged(
    name: string,
    graphs: Graphs,
    onRuns: Verdict,
    options: JobOptions,
  ): Promise<JudgedCandidate> {
    const { appFor } = this.sampling;
    const { app } = await this.sampling.inputsFor(this.graphs, {});
    const verdict = await withOwnAnswers(
      onRuns,
      graphs,
      { app, appFor },
      { ...this.running, onProgress: options.onProgress },
    );
    return { name, verdict, ...(await downloadOf(graphs, verdict.paths)) };
  }
}
