// What a front end gives the job, and what it gets back.

import type { Files, JobOptions } from '../base/options.js';
import type { CompressOptions } from '../encoder/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import type { Input } from '../io/input.js';
import type { SizedSource } from '../io/reader.js';
import type { ModelInfo } from '../model/describe.js';
import type { ModelInput } from '../model/inputs.js';
import type { JudgedCandidate } from '../report/verdict.js';
import type { Spill } from '../tuning/calibrate/statistics-file.js';
import type { App } from '../tuning/run/app.js';
import type { Graphs } from '../tuning/run/graphs.js';
import type { Inputs } from '../tuning/run/recording.js';

/** The files to compress. */
export interface JobFiles {
  /** By their paths in the model. A lone file has the empty path. */
  inputs: Map<string, Input>;
  /** Files that only tell where the tensors are, and are not written. */
  context?: Map<string, Input>;
  /** The name of a file's .tpz, where that is not its path and `.tpz`. */
  names?: ReadonlyMap<string, string>;
  /** Set where those names tell a runtime what the graphs compute in. */
  namesTarget?: boolean;
}

/** Where the result goes. */
export interface Sink {
  /** Appends. Whole files come one after the other, and so do updates, in between. */
  write(name: string, bytes: Uint8Array, isUpdate: boolean): unknown;
  /** Takes back these files, or all. Absent for a pipe. */
  takeBack?(names?: ReadonlySet<string>): unknown;
}

/** What a model is run on. */
export interface Sampling {
  /** The module of onnxruntime-web or onnxruntime-node. */
  runtime?: object;
  /** Each call reads the samples anew. */
  inputsFor(graphs: Graphs, options: JobOptions): Promise<Inputs>;
  /** For a task: the app that runs only the samples with these numbers. */
  appFor?(samples: number[]): App;
  /** Where it is known ahead. */
  count?: number;
}

/** Keeps what took long to work out, under a hash of all that it depends on. */
export interface ResultCache {
  get(key: string): Promise<SizedSource | undefined>;
  put(key: string, result: SizedSource): Promise<void>;
}

export interface NamedModel {
  name: string;
  model: ModelInput;
}

export interface JobSettings extends CompressOptions {
  /** The largest part, in bytes. */
  split?: number;
  sampling?: Sampling;
  /** Set where the samples only judge, and make no statistics. */
  skipsCalibration?: boolean;
  /** In place of samples: how wrong a restored model is. */
  evaluate?(model: Files<Uint8Array>): Promise<number>;
  maxError?: number;
  rival?: NamedModel;
  /** Globs of the outputs that count. */
  outputs?: string[];
  /** What the result is called in its verdict. Without it, the result is not reported on. */
  resultName?: string;
  cache?: ResultCache;
  spill?: Spill;
}

export interface JobVerdict {
  /** Ours, and then the rival. */
  models: JudgedCandidate[];
  /** False where the only sample was also fitted to. */
  isHeldOut: boolean;
}

export interface JobResult {
  info: ModelInfo;
  /** Of a lossy job. */
  plan?: Plan;
  /** With samples that are evidence. */
  verdict?: JobVerdict;
}
