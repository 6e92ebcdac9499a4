// Runs the job on a model on disk, and gives its outputs their names once all are complete.

import { basename, dirname, join } from 'node:path';
import { checkInteger, invalid } from '../base/errors.js';
import { withoutTpz } from '../container/open-files.js';
import { type CompressOptions, hasBudget } from '../encoder/options.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { asSource } from '../io/input.js';
import { runJob } from '../job/job.js';
import { outputNameOf } from '../job/output.js';
import type { JobResult, JobSettings, Sink } from '../job/types.js';
import { dataNameOf, withDataNames } from '../model/external-data.js';
import type { Samples } from '../tuning/run/samples.js';
import { fileInput, pathIfAny, statIfAny } from './file-input.js';
import { leftoversOf } from './leftovers.js';
import { externalDataOf, type ModelOnDisk, modelOnDisk, rivalOf } from './model-on-disk.js';
import { modelAt, packedPathsAt } from './model-paths.js';
import { comesFrom, neighboursUsing, sharedDataError } from './shared-data.js';
import { withSpillFile } from './spill-file.js';
import { isWrittenInPlace, writeStaged } from './staged-output.js';
import { resultCache } from './user-cache.js';

export interface CompressFileOptions extends Omit<CompressOptions, 'base' | 'whole'> {
  /** The .tpz that clients hold, or the folder of them: its path, or a source. Each `x.tpz` then gets an `x.tpz.from-ID`. */
  base?: CompressOptions['base'];
  /** Default: true. */
  overwrite?: boolean;
  /** Writes parts of at most this many bytes: `x.tpz`, `x.tpz.1`, and so on. */
  split?: number;
  /** A pipeline of transformers.js. The input is then a model's folder, or its name on the Hub. */
  task?: string;
  /** What to calibrate on and judge by: a path, as for `--calibrate`, or the samples themselves. */
  samples?: string | Samples;
  /** The result is no worse than this: a file, a folder, or a dtype such as `q8`. */
  match?: string;
  /** The relative error of each output stays within this. */
  maxError?: number;
  /** With false, what calibration and the search find is neither kept nor reused. */
  cache?: boolean;
}

/** @internal */
export interface DiskJobOptions extends CompressFileOptions {
  /** Further files that the job has read, by path or descriptor. */
  alsoRead?: (string | number)[];
  /** Of a folder's files, the only ones to take. */
  only?: string[];
  /** Writes the plan there, as one of the outputs. */
  planPath?: string;
  /** In place of the output file. */
  sink?: Sink;
}

/** @internal */
export interface DiskJobResult extends JobResult {
  /** The path of each whole output, by the path of its input. */
  outputs: Map<string, string>;
}

const isLossy = (options: CompressFileOptions) =>
  hasBudget(options) || (options.match ?? options.maxError) !== undefined;

/**
 * A budget is for the weights, so a lone graph's external data comes along, each file to a .tpz beside
 * the output. Where another model there has its name, the data is named after the output.
 */
async function withExternalData(
  model: ModelOnDisk,
  target: string,
  options: CompressFileOptions,
): Promise<ModelOnDisk> {
  const [[lone, from]] = model.origins;
  const data = await externalDataOf(from, options);
  if (data.size === 0) return model;
  const besideTarget = (name: string) => join(dirname(target), `${name}.tpz`);
  const neighbours = await neighboursUsing([...data.keys()].map(besideTarget), [target]);
  if (!isLossy(options)) {
    for (const neighbour of neighbours)
      if (!(await comesFrom(neighbour, dirname(from)))) throw sharedDataError(neighbour);
    return model;
  }
  const names = new Map(
    [...data.keys()].map((name, i) => [
      name,
      neighbours.length > 0 ? dataNameOf(withoutTpz(basename(target)), i) : name,
    ]),
  );
  const origins = [...data].map(([name, file]) => [String(names.get(name)), file] as const);
  return {
    ...model,
    origins: new Map([...model.origins, ...origins]),
    inputs: new Map([
      [lone, await withDataNames(fileInput(from), names)],
      ...origins.map(([name, file]) => [name, fileInput(file)] as const),
    ]),
  };
}

function settingsOf(model: ModelOnDisk, target: string, options: CompressFileOptions) {
  const { match, cache = true } = options;
  const [basePath, statisticsPath] = [options.base, options.statistics].map(pathIfAny);
  const rival = match === undefined ? undefined : rivalOf(model, match);
  const settings: JobSettings = {
    ...options,
    base: basePath ? (modelAt(basePath, {}) as CompressOptions['base']) : options.base,
    statistics: statisticsPath ? asSource(fileInput(statisticsPath)) : options.statistics,
    sampling: model.sampling,
    rival,
    resultName: target,
    cache: cache ? resultCache(options) : undefined,
  };
  const read = [statisticsPath, pathIfAny(options.samples)].flatMap((path) => path ?? []);
  return {
    settings,
    read: [...read, ...(basePath ? packedPathsAt(basePath) : []), ...(rival?.paths ?? [])],
  };
}

function checkTarget(target: string, { split, base }: CompressFileOptions): boolean {
  const isDevice = isWrittenInPlace(target) && !statIfAny(target)?.isDirectory();
  if (split !== undefined) checkInteger('split', split, SMALLEST_PART);
  if (isDevice && (base ?? split) !== undefined)
    throw invalid(`${split ? 'split' : 'base'} needs an output file, and ${target} is none`);
  return isDevice;
}

/** @internal */
export async function runOnDisk(
  from: string,
  target: string,
  options: DiskJobOptions,
): Promise<DiskJobResult> {
  const { overwrite = true, alsoRead = [], match, planPath } = options;
  const isDevice = options.sink !== undefined || checkTarget(target, options);
  const given = await modelOnDisk(
    from,
    { ...options, rivals: match === undefined ? [] : [match] },
    options,
  );
  const { lone } = given;
  const model =
    lone === undefined || isDevice ? given : await withExternalData(given, target, options);
  const names = lone === undefined ? model.names : new Map([[lone, basename(target)]]);
  const pathOf = (name: string) =>
    lone === undefined
      ? join(target, name)
      : name === basename(target)
        ? target
        : join(dirname(target), name);
  const outputs = new Map(
    [...model.inputs.keys()].map((path) => [path, pathOf(outputNameOf({ names }, { path }))]),
  );
  const wholes = options.sink ? [] : [...outputs.values()];
  const [neighbour] = wholes.length > 1 ? await neighboursUsing(wholes, wholes) : [];
  if (neighbour) throw sharedDataError(neighbour);

  const origins = new Map([...outputs].map(([path, output]) => [output, model.origins.get(path)]));
  const { settings, read } = settingsOf(given, target, options);
  const staging = {
    ...options,
    overwrite,
    inputs: [...model.origins.values(), ...model.alsoRead, ...read, ...alsoRead],
    outputs: [...wholes, ...(planPath ? [planPath] : [])],
    outputFolder: lone === undefined ? target : undefined,
    originOf: (path: string) =>
      origins.get(path) ?? origins.get(path.replace(/(\.from-[\da-f]{16})?(\.\d+)?$/, '')),
    findLeftovers: (written: ReadonlySet<string>) => leftoversOf(isDevice ? [] : wholes, written),
  };
  return writeStaged(staging, async (staged) => {
    const sink = options.sink ?? {
      write: (name, bytes, isUpdate) => staged.write(pathOf(name), bytes, Number(isUpdate)),
      takeBack: wholes.some(isWrittenInPlace)
        ? undefined
        : (some) => (some ? staged.drop(new Set([...some].map(pathOf))) : staged.discard()),
    };
    const run = (spill?: JobSettings['spill']) =>
      runJob({ ...model, names }, sink, { ...settings, spill });
    const result = await (model.sampling ? withSpillFile(run) : run());
    if (planPath)
      await staged.write(planPath, Buffer.from(`${JSON.stringify(result.plan, null, 2)}\n`));
    return { ...result, outputs };
  });
}
