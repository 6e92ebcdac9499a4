// The one job behind every front end: open, record, calibrate, search, write, judge.

import { sum, textOf, utf8 } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { Files, JobOptions } from '../base/options.js';
import { withoutTpz } from '../container/open-files.js';
import {
  type Encoded,
  type EncodeOptions,
  encodeOpened,
  type OpenModel,
  openToEncode,
} from '../encoder/encode-model.js';
import { drain, START_OVER } from '../encoder/passes.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import { type OpenAnalysis, startAnalysis } from '../encoder/start-analysis.js';
import { asSource, sourceInput } from '../io/input.js';
import { memorySource, readToEnd, sizeOf } from '../io/reader.js';
import type { ModelFile } from '../model/model-file.js';
import { runControl } from '../tuning/judge/control.js';
import { judgeOriginal, withEvidence } from '../tuning/judge/judge.js';
import type { KeptReference } from '../tuning/judge/reference.js';
import { Graphs, withGraphs } from '../tuning/run/graphs.js';
import { aboveLimit, findPlan, hasSize, type Objective } from '../tuning/search/find-plan.js';
import { type QualityGoal, qualityGoalFor, type Rival } from '../tuning/search/goals.js';
import { cached, hashOfFiles, hashOfValue } from './cached.js';
import { checkIsSmaller, Evidence, fittedBy } from './evidence.js';
import { MemorySink, outputNameOf } from './output.js';
import { calibrates, checkSettings, hasQualityGoal, searches } from './settings.js';
import { type Stage, Stages } from './stages.js';
import type { JobFiles, JobResult, JobSettings, JobVerdict, Sink } from './types.js';

async function bytesByPath(files: readonly ModelFile[]): Promise<Files<Uint8Array>> {
  const entries = [];
  for (const { path, source } of files)
    entries.push([path, await source.read(0, await sizeOf(source))]);
  return Object.fromEntries(entries);
}

/** What the record stage leaves for the later ones. */
interface Recorded {
  evidence: Evidence;
  reference: KeptReference;
  isHeldOut: boolean;
  goal?: QualityGoal;
}

class Job {
  readonly #stages: Stages;
  #analysis: OpenAnalysis | undefined;
  #rival: Rival | undefined;

  constructor(
    private readonly files: JobFiles,
    private readonly model: OpenModel,
    private readonly settings: JobSettings,
  ) {
    const { sampling } = settings;
    const stages = [
      sampling && 'recording',
      calibrates(settings) && 'calibrating',
      searches(settings) && 'searching',
      'compressing',
      sampling && 'checking',
    ].filter(Boolean);
    this.#stages = new Stages(
      stages as Stage[],
      sum(model.files, ({ source }) => source.size ?? 0),
      settings,
    );
  }

  async run(sink: Sink): Promise<JobResult> {
    const recorded = await this.#record();
    const { evaluate, maxError } = this.settings;
    const objective = recorded?.goal ?? (evaluate && { errorOf: evaluate, limit: maxError });
    await this.#runControl(objective);
    const statistics = await this.#calibrate(recorded);
    const calibrated = { ...this.settings, statistics };
    const found =
      objective && searches(this.settings)
        ? await this.#search(calibrated, objective, recorded)
        : undefined;
    const planned = found
      ? { ...calibrated, bits: undefined, targetBytes: undefined, plan: found }
      : calibrated;
    // Nothing reaches the sink before it has been judged.
    const held = new MemorySink();
    const { info, plan } = await this.#write(planned, recorded ? held : sink);
    const verdict = recorded && (await this.#judge(held, recorded, !found));
    await held.copyTo(sink);
    this.#stages.finish();
    return { info, plan: found ?? plan, verdict };
  }

  async close(): Promise<void> {
    await this.#analysis?.close();
    await this.#rival?.graphs.close();
  }

  /** Calibration takes minutes, so samples that are no evidence are refused here. */
  async #record(): Promise<Recorded | undefined> {
    const { settings } = this;
    const { sampling, statistics, maxError, outputs } = settings;
    if (!sampling) return undefined;
    const options = this.#stages.during('recording', sampling.count);
    const { rival } = settings;
    this.#rival = rival && { name: rival.name, graphs: await Graphs.open(rival.model, options) };
    const evidence = await Evidence.record(new Graphs(this.model.files), sampling, options);
    // With only a size to meet, a lone sample is both fitted to and reported on.
    const isHeldOut =
      hasQualityGoal(settings) || evidence.episodes.some((episode) => episode.isHeldOut);
    const fitted = calibrates(settings) ? 'not held out' : await fittedBy(statistics, options);
    const reference = await evidence.referenceFor(isHeldOut ? fitted : new Set(), outputs);
    if (!hasQualityGoal(settings) && !searches(settings)) return { evidence, reference, isHeldOut };
    const exact = withEvidence(await judgeOriginal(reference, evidence.running));
    const shifted = hasQualityGoal(settings) && (await evidence.shiftedFrom(reference));
    const references = shifted ? [reference, shifted] : [reference];
    const limit = { maxError, rival: this.#rival };
    const goal = await qualityGoalFor(references, exact, limit, evidence.running);
    return { evidence, reference, isHeldOut, goal };
  }

  async #runControl(objective: Objective | undefined): Promise<void> {
    if (objective?.limit === undefined) return;
    const errorOf = async (files: ModelFile[]) => objective.errorOf(await bytesByPath(files));
    await runControl(this.model.files, objective.limit, errorOf, this.settings.signal);
  }

  async #calibrate(recorded: Recorded | undefined): Promise<JobSettings['statistics']> {
    const { statistics, cache, spill } = this.settings;
    if (!recorded || !calibrates(this.settings)) return statistics;
    return asSource(
      sourceInput(
        await recorded.evidence.calibrate(this.#stages.during('calibrating'), cache, spill),
      ),
    );
  }

  async #search(
    settings: JobSettings,
    objective: Objective,
    recorded: Recorded | undefined,
  ): Promise<Plan> {
    const { files, base } = this.model;
    const { as, bits, targetBytes, maxError, keep, split, outputs, statistics } = settings;
    const options = { ...settings, ...this.#stages.during('searching') };
    const keyOf = async () => {
      const bases = files.map(({ path }) => base?.fileFor(path)?.id);
      const rival = await hashOfFiles(this.#rival?.graphs.files ?? []);
      const all = [
        await recorded?.evidence.key(),
        rival,
        bases,
        as,
        bits,
        targetBytes,
        maxError,
        keep,
        split,
        outputs,
      ];
      return `${hashOfValue(all)}.plan`;
    };
    // The key covers only statistics that come from the samples.
    const json = await cached(
      calibrates(this.settings) ? settings.cache : undefined,
      keyOf,
      async () => {
        this.#analysis = await startAnalysis(files, options, base);
        const trustsStatistics = recorded !== undefined && statistics !== undefined;
        const plan = await findPlan(this.#analysis, { ...options, trustsStatistics }, objective);
        return memorySource(utf8(JSON.stringify(plan)));
      },
    );
    const plan: Plan = JSON.parse(textOf(await readToEnd(json)));
    const { limit, limitName = 'that' } = objective;
    if (Object.keys(plan.steps).length === 0 && limit && !hasSize(settings)) {
      const cause = `no quantized model stays within ${limitName} error`;
      if (as || this.#rival)
        throw invalid(
          `${cause}, so the model would have to stay float: ${this.#rival ? 'ship the rival, or give more samples' : 'allow a larger one'}`,
        );
      const message = `${cause}, so the result is the original`;
      settings.onWarning?.({ code: 'NOTHING_QUANTIZED', message });
    }
    return plan;
  }

  async #write(settings: JobSettings, sink: Sink): Promise<Encoded> {
    const canStartOver = sink.takeBack !== undefined;
    const options: EncodeOptions = {
      ...settings,
      ...this.#stages.during('compressing'),
      canStartOver,
    };
    const updated = new Map<string, string>();
    const encoded = await drain(encodeOpened(this.model, options, this.#analysis), (chunk) => {
      if (chunk === START_OVER) return sink.takeBack?.();
      const name = outputNameOf(this.files, chunk);
      if (chunk.from) updated.set(name, chunk.path);
      return sink.write(name, chunk.bytes, chunk.from !== undefined);
    });
    const { lossless, updates = [] } = encoded.info;
    if (lossless && this.files.namesTarget)
      throw invalid(
        `nothing was quantized, so the result is no ${settings.as} model, and can't be named as one`,
      );
    const useless = [...updated].filter(
      ([, path]) => !updates.some((update) => update.path === path),
    );
    await sink.takeBack?.(new Set(useless.map(([name]) => name)));
    return encoded;
  }

  /** The whole files, under names that say which of the model's they restore. */
  #readBack({ whole }: MemorySink): Files<Blob> {
    const entries = [...this.files.inputs.keys()].map((path) => {
      const chunks: Uint8Array[] = [];
      for (let part = 0; whole.has(outputNameOf(this.files, { path, part })); part++)
        chunks.push(...(whole.get(outputNameOf(this.files, { path, part })) ?? []));
      return [`${path || 'model.onnx'}.tpz`, new Blob(chunks as BlobPart[])];
    });
    return Object.fromEntries(entries);
  }

  /** With `checksGoal`, no search has shown yet that the result meets it. */
  async #judge(
    written: MemorySink,
    recorded: Recorded,
    checksGoal: boolean,
  ): Promise<JobVerdict | undefined> {
    const { evidence, reference, isHeldOut, goal } = recorded;
    const { resultName, onWarning } = this.settings;
    const rival = this.#rival;
    const options: JobOptions = this.#stages.during('checking', evidence.episodes.length);
    return withGraphs(this.#readBack(written), options, async (graphs) => {
      if (checksGoal && goal?.limit !== undefined) {
        const error = await goal.errorOf(await bytesByPath(graphs.files));
        if (!(error <= goal.limit)) throw aboveLimit(error, goal);
      }
      const verdict = await evidence.verdictOn(graphs, reference);
      if (rival && !hasSize(this.settings)) await checkIsSmaller(graphs, rival, verdict.paths);
      if (resultName === undefined) return undefined;
      const ours = await evidence.judged(resultName, graphs, verdict, options);
      const { whyNoEvidence } = ours.verdict;
      if (whyNoEvidence) {
        onWarning?.({
          code: 'NO_EVIDENCE',
          message: `the result was not checked, as ${whyNoEvidence}`,
        });
        return undefined;
      }
      if (!rival || !goal?.rival) return { isHeldOut, models: [ours] };
      const theirs = await evidence.judged(rival.name, rival.graphs, goal.rival[0], options);
      return { isHeldOut, models: [ours, theirs] };
    });
  }
}

export async function runJob(
  files: JobFiles,
  sink: Sink,
  settings: JobSettings,
): Promise<JobResult> {
  checkSettings(settings);
  const renamed = (path: string) => withoutTpz(outputNameOf(files, { path }));
  const model = await openToEncode(files.inputs, { ...settings, context: files.context, renamed });
  const job = new Job(files, model, settings);
  try {
    return await job.run(sink);
  } finally {
    await job.close();
    await model.close();
  }
}
