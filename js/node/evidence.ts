// A model on disk with its samples: what the command and the Vite plugin calibrate and check.
import type { Files, JobOptions } from '../base/options.js';
import type { ModelInput } from '../model/inputs.js';
import { type Calibration, calibrateLoaded } from '../tuning/calibration.js';
import { inputsOfGraph } from '../tuning/feeds.js';
import { type CheckResult, judge } from '../tuning/judge.js';
import { type LoadedModel, loadModel } from '../tuning/loaded-model.js';
import type { Values } from '../tuning/runtime.js';
import { runsOf } from '../tuning/samples.js';
import { modelAt } from './model-paths.js';
import { loadRuntime } from './peers.js';
import { samplesAt } from './sample-files.js';

export class Evidence {
  private constructor(
    private readonly path: string,
    private readonly samplesPath: string,
    readonly original: LoadedModel,
    private readonly runtime: object,
  ) {}

  static async open(path: string, samplesPath: string, options: JobOptions): Promise<Evidence> {
    const original = await loadModel(modelAt(path, {}), options);
    return new Evidence(
      path,
      samplesPath,
      original,
      loadRuntime(Object.keys(original.files).length > 1),
    );
  }

  async calibrate(options: JobOptions): Promise<Calibration> {
    const samples = await samplesAt(this.samplesPath, this.path, options);
    return calibrateLoaded(this.original, { ...options, runtime: this.runtime, samples });
  }

  /** On all samples, unless some `runs` are given. */
  async check(
    candidate: ModelInput | Files<Uint8Array>,
    options: JobOptions,
    runs?: Values[],
  ): Promise<CheckResult> {
    const all = async () =>
      runsOf(
        await samplesAt(this.samplesPath, this.path, options),
        inputsOfGraph(this.original.graph),
        options,
      );
    return judge(
      this.original,
      await loadModel(candidate, options),
      runs?.length ? runs : await all(),
      { ...options, runtime: this.runtime },
    );
  }
}
