// A task on a model and inputs that lie on disk.

import { join, relative, resolve, sep } from 'node:path';
import { invalid } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import type { Transformers } from '../tuning/run/task.js';
import { inputKindOf, PipelineTask } from '../tuning/run/task.js';
import { inputsAmong, noInputsIn } from '../tuning/run/task-inputs.js';
import { readWholeFile, statIfAny } from './file-input.js';
import { filesIn, isFolder } from './model-paths.js';
import { loadPeer } from './peers.js';
import { textsIn } from './text-files.js';

export function taskOn(path: string, name: string): PipelineTask {
  // A wrong name is refused before anything is loaded.
  inputKindOf(name);
  if (!isFolder(path))
    throw invalid(
      `a task needs the model's folder, with config.json and onnx/ in it, and ${path} is a file`,
    );
  const folder = resolve(path);
  const { module, require } = loadPeer(['@huggingface/transformers'], 'a task');
  return new PipelineTask(name, {
    transformers: module as Transformers,
    // Two copies of it in a process clash.
    runtime: require('onnxruntime-node'),
    folder,
    device: 'cpu',
    has: (file) => Boolean(statIfAny(join(folder, file))?.isFile()),
    graphPathOf: (model) =>
      typeof model === 'string' ? relative(folder, model).replaceAll(sep, '/') : undefined,
    read: readWholeFile,
  });
}

/** The lines of a text file, or the paths of a folder's sounds or pictures. */
export async function taskInputsAt(
  path: string,
  task: string,
  options: JobOptions,
): Promise<string[]> {
  const kind = inputKindOf(task);
  if (kind !== 'text') {
    const names = isFolder(path) ? [...filesIn(path, '', [], options)] : [];
    return inputsAmong(names, path, kind, options).map((name) => join(path, name));
  }
  const texts: string[] = [];
  if (!isFolder(path) && /\.txt$/i.test(path))
    for await (const text of textsIn(path)) texts.push(text);
  if (texts.length === 0) throw noInputsIn(path, kind);
  return texts;
}
