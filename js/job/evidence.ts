// A job's samples, from recording them to the verdict on its result.

import { invalid } from '../base/errors.js';
import { forSideInput, type JobOptions, type Source } from '../base/options.js';
import { openStatistics } from '../encoder/analyse/statistics.js';
import type { SizedSource } from '../io/reader.js';
import type { JudgedCandidate } from '../report/verdict.js';
import { calibrateOn, recordAll } from '../tuning/calibrate/calibration.js';
import type { Spill } from '../tuning/calibrate/statistics-file.js';
import { downloadOf } from '../tuning/judge/download-size.js';
import { judgeGraphs, type Verdict } from '../tuning/judge/judge.js';
import { withOwnAnswers } from '../tuning/judge/own-answers.js';
import { type KeptReference, keptReference } from '../tuning/judge/reference.js';
import type { Graphs } from '../tuning/run/graphs.js';
import { type Fitted, unseenAmong } from '../tuning/run/hold-out.js';
import { checkInputs, type Episode } from '../tuning/run/recording.js';
import type { RuntimeOptions } from '../tuning/run/runtime.js';
import { cached, hashOfEpisodes, hashOfFiles, hashOfValue } from './cached.js';
import type { ResultCache, Sampling } from './types.js';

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
    return { ...(await keptReference(this.graphs, unseen, this.running)), outputs };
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
