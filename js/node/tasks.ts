// A task on a model and inputs that lie on disk, or on a model from the Hugging Face Hub.

import { readdirSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import { invalid, ioError, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { quoted } from '../report/text.js';
import { PipelineTask, type TaskInput, type Transformers } from '../tuning/run/task.js';
import { inputsAmong, noInputsIn } from '../tuning/run/task-inputs.js';
import { inputKindOf, kindOfTask } from '../tuning/run/task-kinds.js';
import { TEXT_FILES } from '../tuning/run/texts.js';
import { readWholeFile, statIfAny } from './file-input.js';
import { filesIn, isFolder } from './model-paths.js';
import { loadPeer } from './peers.js';
import { textsAt } from './sample-files.js';
import { userCacheFolder } from './user-cache.js';

/** `owner/name`, where there is no such file. */
export const isHubName = (path: string) => /^\w[\w.-]*\/\w[\w.-]*$/.test(path) && !statIfAny(path);

const exportCommand = (model: string, task: string, folder: string) =>
  `pip install "optimum[onnx]" && optimum-cli export onnx --model ${quoted(model)} --task ${kindOfTask(task).pipeline} ${quoted(join(folder, 'onnx'))}`;

interface Sharp {
  metadata(): Promise<{ channels?: number }>;
  toColourspace(space: 'srgb'): Sharp;
  toBuffer(): Promise<Uint8Array>;
}

/** In Node, transformers.js can't read grey with alpha. A page sees such a picture in colour, too. */
async function readPicture(path: string, sharp: (bytes: Uint8Array) => Sharp): Promise<Uint8Array> {
  const bytes = await readWholeFile(path);
  const { channels } = await Promise.resolve()
    .then(() => sharp(bytes).metadata())
    .catch((error) =>
      Promise.reject(invalid(`it is no picture that can be read: ${messageOf(error)}`)),
    );
  return channels === 2 ? sharp(bytes).toColourspace('srgb').toBuffer() : bytes;
}

/** `folder` is where the files lie, and `model` what transformers.js is told. */
function pipelineTask(name: string, folder: string, model = folder, loading = {}): PipelineTask {
  const { module, require } = loadPeer('@huggingface/transformers', 'a task');
  const has = (file: string) => Boolean(statIfAny(join(folder, file))?.isFile());
  return new PipelineTask(name, {
    transformers: module as Transformers,
    // Two copies of it in a process clash.
    runtime: require('onnxruntime-node'),
    folder: model,
    loading: { device: 'cpu', ...loading },
    has,
    fileAt: (file) => (has(file) ? readWholeFile(join(folder, file)) : undefined),
    graphPathOf: (graph) =>
      typeof graph === 'string' ? relative(folder, graph).replaceAll(sep, '/') : undefined,
    read: (path) =>
      inputKindOf(name) === 'picture' ? readPicture(path, require('sharp')) : readWholeFile(path),
  });
}

export function taskOn(path: string, name: string): PipelineTask {
  // A wrong name is refused before anything is loaded.
  kindOfTask(name);
  if (!isFolder(path))
    throw invalid(
      `a task needs the model's folder, with config.json and onnx/ in it, and ${path} is a file`,
    );
  const graphs = statIfAny(join(path, 'onnx'))?.isDirectory()
    ? readdirSync(join(path, 'onnx'))
    : [];
  if (!graphs.some((file) => file.endsWith('.onnx')))
    throw invalid(
      `${path} has no ONNX graphs in onnx/. Export them with: ${exportCommand(path, name, path)}`,
    );
  return pipelineTask(name, resolve(path));
}

/** transformers.js fetches what the task loads in each of `dtypes`, once. Returns the folder. */
export async function downloadFromHub(
  model: string,
  task: string,
  dtypes: string[],
): Promise<string> {
  const cache_dir = join(userCacheFolder(), 'models');
  const folder = join(cache_dir, model);
  for (const dtype of dtypes) {
    const loading = { cache_dir, dtype, local_files_only: false, use_external_data_format: null };
    const download = pipelineTask(task, folder, model, loading);
    const { env } = download.host.transformers;
    env.remoteHost = process.env.HF_ENDPOINT?.replace(/\/?$/, '/') ?? env.remoteHost;
    await download.files().catch((error) => {
      if (dtype === 'fp32' && /\.onnx/.test(messageOf(error)))
        throw invalid(
          `${model} has no ONNX graphs. Download it to model/, and export them with: ${exportCommand(model, task, 'model')}`,
        );
      throw ioError(
        `there is no folder ${model}, and the Hub did not give its ${dtype} files`,
        messageOf(error),
      );
    });
  }
  return folder;
}

/** The texts of a file, or the paths of a folder's sounds or pictures. */
export async function taskInputsAt(
  path: string,
  task: string,
  options: JobOptions,
): Promise<TaskInput[]> {
  const kind = inputKindOf(task);
  if (kind === 'text') {
    if (isFolder(path) || !TEXT_FILES.test(path)) throw noInputsIn(path, kind);
    return textsAt(path);
  }
  const names = isFolder(path) ? [...filesIn(path, '', [], options)] : [];
  return inputsAmong(names, path, kind, options).map((name) => ({ name: join(path, name) }));
}
