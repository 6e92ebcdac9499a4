// From the paths that a user names to a job's files, its samples and its rival.

import { basename, dirname, join } from 'node:path';
import { invalid } from '../base/errors.js';
import type { Files, JobOptions } from '../base/options.js';
import type { CompressOptions } from '../encoder/options.js';
import { filesNamedBy } from '../encoder/read/read.js';
import type { Input } from '../io/input.js';
import { filesOfTask, samplingOfTask } from '../job/hub-folder.js';
import type { JobFiles, NamedModel, Sampling } from '../job/types.js';
import { pathAs, VARIANTS, type Variant, variantOf } from '../model/variants.js';
import { Graphs } from '../tuning/run/graphs.js';
import type { Samples } from '../tuning/run/samples.js';
import { fileInput, pathIfAny, statIfAny } from './file-input.js';
import { isFolder, listFiles, modelAt, modelsBeside } from './model-paths.js';
import { samplingOf } from './sample-files.js';
import { downloadFromHub, isHubName, taskInputsAt, taskOn } from './tasks.js';

export interface Selection {
  task?: string;
  samples?: Samples;
  as?: CompressOptions['as'];
  /** The paths or dtypes that it will be compared with. */
  rivals?: string[];
  /** Of a folder's files, the only ones to take. */
  only?: string[];
}

export interface ModelOnDisk extends JobFiles {
  /** Where each input lies, unless the job has made it. */
  origins: Map<string, string>;
  /** For a lone file: its path among the inputs. */
  lone?: string;
  /** Further files that the job reads. */
  alsoRead: string[];
  sampling?: Sampling;
}

const isDtype = (operand: string): operand is Variant =>
  VARIANTS.includes(operand as Variant) && !statIfAny(operand);

function loneFile(path: string): ModelOnDisk {
  const beside = modelsBeside(path);
  // A model beside a file of raw weights knows it by name.
  const lone = beside.length > 0 ? basename(path) : '';
  return {
    lone,
    inputs: new Map([[lone, fileInput(path)]]),
    origins: new Map([[lone, path]]),
    context: new Map(beside.map((other) => [basename(other), fileInput(other)])),
    alsoRead: beside,
  };
}

function folderAt(
  path: string,
  { rivals = [], only }: Selection,
  options: JobOptions,
): ModelOnDisk {
  // The variants that a dtype names are no part of the model.
  const isWanted = (name: string) =>
    !rivals.some(isDtype) || (variantOf(name) ?? 'fp32') === 'fp32';
  const names = (only?.toSorted() ?? [...listFiles(path, options).paths.keys()]).filter(isWanted);
  const origins = new Map(names.map((name) => [name, join(path, name)]));
  return {
    origins,
    inputs: new Map([...origins].map(([name, file]) => [name, fileInput(file)])),
    alsoRead: [],
  };
}

async function folderForTask(
  given: string,
  task: string,
  selection: Selection,
  options: JobOptions,
): Promise<ModelOnDisk> {
  const { samples, as, rivals = [] } = selection;
  const samplesPath = pathIfAny(samples);
  if (samples !== undefined && samplesPath === undefined)
    throw invalid('with a task, samples must be a path');
  const taskInputs =
    samplesPath === undefined ? undefined : await taskInputsAt(samplesPath, task, options);
  const folder = isHubName(given)
    ? await downloadFromHub(given, task, ['fp32', ...rivals.filter(isDtype)])
    : given;
  const pipeline = taskOn(folder, task);
  const files = await filesOfTask(pipeline, (path) => fileInput(join(folder, path)), as);
  return {
    ...files,
    origins: new Map([...files.origins].map(([path, origin]) => [path, join(folder, origin)])),
    alsoRead: [],
    sampling: taskInputs && samplingOfTask(pipeline, taskInputs),
  };
}

/** Its files are open only while they are read, so it needs no closing. */
export async function modelOnDisk(
  path: string,
  selection: Selection,
  options: JobOptions,
): Promise<ModelOnDisk> {
  const { task, samples } = selection;
  if (task !== undefined) return folderForTask(path, task, selection, options);
  const model = isFolder(path) ? folderAt(path, selection, options) : loneFile(path);
  return {
    ...model,
    sampling: samples === undefined ? undefined : await samplingOf(samples, path),
  };
}

/** The external data of a lone ONNX graph, by the paths that the graph names. */
export async function externalDataOf(
  path: string,
  options: JobOptions,
): Promise<Map<string, string>> {
  if (!/\.onnx$/i.test(path) || !statIfAny(path)?.isFile()) return new Map();
  const named = (await filesNamedBy(fileInput(path), options)).map(
    (name) => [name, join(dirname(path), name)] as const,
  );
  return new Map(named.filter(([, file]) => statIfAny(file)?.isFile()));
}

/** For running it. It may be a .tpz. */
export const graphsOf = ({ inputs, lone }: ModelOnDisk, options: JobOptions) =>
  Graphs.open(
    lone === undefined ? Object.fromEntries(inputs) : (inputs.get(lone) as Input),
    options,
  );

/** `operand` is a path, or a dtype whose graphs lie beside the model's. */
export function rivalOf(
  { origins }: ModelOnDisk,
  operand: string,
): NamedModel & { paths: string[] } {
  if (!isDtype(operand))
    return {
      name: operand,
      model: modelAt(operand, {}),
      paths: [...listFiles(operand, {}).paths.values()],
    };
  const model: Files<Input> = {};
  const paths: string[] = [];
  for (const [path, file] of [...origins].filter(([, file]) => file.endsWith('.onnx'))) {
    const variant = pathAs(file, operand);
    if (!statIfAny(variant)) {
      const others = VARIANTS.filter((other) => statIfAny(pathAs(file, other)));
      throw invalid(
        `there is no ${variant}, which dtype ${operand} asks for: the dtypes that exist are ${others.join(', ')}`,
      );
    }
    model[path && pathAs(path, operand)] = fileInput(variant);
    paths.push(variant);
  }
  if (paths.length === 0)
    throw invalid(`dtype ${operand} names a variant of an .onnx file, and the model has none`);
  return { name: operand, model, paths };
}
