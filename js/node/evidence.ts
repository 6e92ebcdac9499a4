// A model on disk with its samples, app or task: what the command and the Vite plugin calibrate and check.

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { JobOptions } from '../base/options.js';
import type { ModelInput } from '../model/inputs.js';
import { variantOf } from '../model/variants.js';
import { recordAll } from '../tuning/calibrate/calibration.js';
import type { Verdict } from '../tuning/judge/judge.js';
import { pairAnswers, withAnswers } from '../tuning/judge/own-answers.js';
import type { TrialOptions } from '../tuning/judge/trial.js';
import { checkCandidate } from '../tuning/judge/trial.js';
import { Graphs, withGraphs } from '../tuning/run/graphs.js';
import { Player } from '../tuning/run/player.js';
import type { Episode, Inputs } from '../tuning/run/recording.js';
import { checkInputs, record } from '../tuning/run/recording.js';
import type { PipelineTask } from '../tuning/run/task.js';
import { fileInput, statIfAny, statOf } from './file-input.js';
import { isVariant, variantIn } from './hub-folder.js';
import { isFolder, listFiles, modelAt } from './model-paths.js';
import { loadRuntime } from './peers.js';
import { samplesAt } from './sample-files.js';
import { taskInputsAt, taskOn } from './tasks.js';

export interface Setup {
  /** The paths of the model and of its samples. */
  model: string;
  samples: string;
  task?: string;
  /** Set where other variants in the model's folder are no part of it. */
  isFloatsOnly?: boolean;
}

const isOtherVariant = (path: string) => (variantOf(path) ?? 'fp32') !== 'fp32';

export class Evidence {
  private constructor(
    private readonly setup: Setup,
    readonly graphs: Graphs,
    readonly runtime: object,
    /** Of a folder's files, those that are the model. Absent for all. */
    readonly paths?: string[],
    private readonly task?: { task: PipelineTask; inputs: string[] },
  ) {}

  /** Its files are open only while they are read, so it needs no closing. */
  static async open(setup: Setup, options: JobOptions): Promise<Evidence> {
    const { model, samples, isFloatsOnly } = setup;
    const some = (paths: string[]) =>
      Graphs.open(
        Object.fromEntries(paths.map((path) => [path, fileInput(join(model, path))])),
        options,
      );
    if (setup.task !== undefined) {
      const task = taskOn(model, setup.task);
      const [inputs, paths] = [
        await taskInputsAt(samples, setup.task, options),
        await task.files(),
      ];
      return new Evidence(setup, await some(paths), task.host.runtime, paths, { task, inputs });
    }
    const paths =
      isFloatsOnly && isFolder(model)
        ? [...listFiles(model, {}).paths.keys()].filter((path) => !isOtherVariant(path))
        : undefined;
    const graphs = await (paths ? some(paths) : Graphs.open(modelAt(model, {}), options));
    statOf(samples);
    // An app may load a runtime of its own first, and then that is the one to use.
    if (/\.m?js$/i.test(samples)) await samplesAt(samples, model, graphs, {});
    return new Evidence(setup, graphs, loadRuntime(), paths);
  }

  /** Each call reads the samples anew. */
  async inputs(options: JobOptions): Promise<Inputs> {
    const { runtime, task, setup } = this;
    if (task) return { runtime, app: task.task.appOn(task.inputs) };
    const inputs = {
      runtime,
      ...(await samplesAt(setup.samples, setup.model, this.graphs, options)),
    };
    checkInputs(inputs);
    return inputs;
  }

  /** `operand` is a path, or a dtype whose files lie beside the model's. */
  rivalAt(operand: string): ModelInput {
    if (statIfAny(operand) || !isVariant(operand)) return modelAt(operand, {});
    const { model } = this.setup;
    return variantIn(
      new Map(this.graphs.paths.map((path) => [path, isFolder(model) ? join(model, path) : model])),
      operand,
    );
  }

  async record(options: JobOptions): Promise<Episode[]> {
    return recordAll(this.graphs, await this.inputs(options), options);
  }

  async check(
    candidate: ModelInput,
    options: TrialOptions & { maxError?: number },
  ): Promise<Verdict> {
    const inputs = await this.inputs(options);
    return withGraphs(candidate, options, (graphs) =>
      checkCandidate(this.graphs, graphs, inputs, options),
    );
  }

  /** With a task, only the inputs of the judged episodes are run. Samples give no answers. */
  async answered(verdict: Verdict, candidate: Graphs, options: JobOptions): Promise<Verdict> {
    const { judged } = verdict;
    const running = {
      runtime: this.runtime,
      signal: options.signal,
      onProgress: options.onProgress,
    };
    if (!this.task) {
      const { app } = await this.inputs({});
      return app
        ? withAnswers(verdict, await pairAnswers(app, candidate, judged, running))
        : verdict;
    }
    const { task, inputs } = this.task;
    const app = task.appOn(judged.map(({ number }) => inputs[number]));
    const pairs = await pairAnswers(
      app,
      candidate,
      judged.map((episode, number) => ({ ...episode, number })),
      running,
    );
    return withAnswers(
      verdict,
      pairs.map((pair) => ({ ...pair, sample: judged[pair.sample].number })),
    );
  }

  /** Of what the samples come to, whichever files they are made from. */
  async fingerprint(): Promise<string> {
    const hash = createHash('sha256');
    const player = Player.of(this.graphs, { runtime: this.runtime });
    try {
      for await (const episode of record(this.graphs, player, await this.inputs({}), {}))
        hash.update(`${episode.hash} `);
    } finally {
      await player.release();
    }
    return hash.digest('hex');
  }
}
