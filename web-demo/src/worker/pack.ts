// Makes the files that the command would write, and their download.
import { downloadZip } from 'client-zip';
import type { CompressOptions, ModelInfo } from 'tensorpress';
import {
  bitsPerWeight,
  filesOfTask,
  inputsOf,
  MemorySink,
  type PipelineTask,
  type ResultCache,
  runJob,
  type Sampling,
  sameBytes,
  toInput,
} from 'tensorpress/page';
import { blobOf, bytesIn, type Context, type Model } from './context';
import { type Evidence, withSampling } from './samples';
import { taskOn } from './task';

export interface Packing {
  files: Model;
  options: CompressOptions;
  /** With a task, the files get the names under which transformers.js finds them. */
  task?: string;
  /** Set to calibrate. */
  evidence?: Evidence;
  /** Set to match. */
  rival?: { name: string; model: Model };
}

export interface Packed {
  info: ModelInfo;
  files: Model;
  /** With a base: the updates that pay. */
  updates: Model;
  /** What a visitor who holds the base downloads: the updates, and each changed file that has none. */
  updateBytes: number;
  /** Of the quantized tensors, if there are any. */
  bitsPerWeight?: number;
  warnings: string[];
}

// The latest statistics and the latest plan, so that moving the slider does not calibrate again.
const latest = new Map<string, { key: string; result: Parameters<ResultCache['put']>[1] }>();
const kindOf = (key: string) => key.slice(key.lastIndexOf('.'));
const cache: ResultCache = {
  get: async (key) =>
    latest.get(kindOf(key))?.key === key ? latest.get(kindOf(key))?.result : undefined,
  put: async (key, result) => void latest.set(kindOf(key), { key, result }),
};

const blobsOf = (files: Map<string, Uint8Array[]>): Model =>
  Object.fromEntries([...files].map(([name, chunks]) => [name, blobOf(chunks)]));

const areSame = async (a: Blob, b: Blob | undefined) =>
  a.size === b?.size && sameBytes(await bytesIn(a), await bytesIn(b));

async function updateBytesOf(files: Model, updates: Model, base: Model = {}): Promise<number> {
  let bytes = 0;
  for (const [path, file] of Object.entries(files)) {
    const [, update] =
      Object.entries(updates).find(([name]) => name.startsWith(`${path}.from-`)) ?? [];
    if (!(await areSame(file, base[path]))) bytes += (update ?? file).size;
  }
  return bytes;
}

export async function pack(
  { files, options, task, evidence, rival }: Packing,
  context: Context,
): Promise<Packed> {
  const warnings: string[] = [];
  async function run(sampling?: Sampling, pipeline?: PipelineTask): Promise<Packed> {
    const model = pipeline
      ? await filesOfTask(pipeline, (path) => toInput(files[path]), options.as)
      : { inputs: inputsOf(files) };
    const sink = new MemorySink();
    const { info } = await runJob(model, sink, {
      ...options,
      ...context,
      ...{ sampling, rival, cache },
      onWarning: ({ message }) => warnings.push(message),
    });
    const [whole, updates] = [blobsOf(sink.whole), blobsOf(sink.updates)];
    const updateBytes = await updateBytesOf(whole, updates, options.base as Model | undefined);
    const bits = bitsPerWeight(info.tensors.filter(({ snrDb }) => snrDb !== undefined));
    return { info, files: whole, updates, updateBytes, bitsPerWeight: bits || undefined, warnings };
  }
  if (evidence) return withSampling(evidence, context, run);
  return task ? taskOn(files, task, {}, (pipeline) => run(undefined, pipeline)) : run();
}

/** A lone file as it is, and those of a `folder` as a zip with their paths. */
export async function bundle({
  files,
  folder,
  ending = '.zip',
}: {
  files: Model;
  folder?: string;
  ending?: string;
}): Promise<{ name: string; file: Blob }> {
  const entries = Object.entries(files);
  if (folder === undefined) return { name: entries[0][0], file: entries[0][1] };
  const zip = downloadZip(entries.map(([path, input]) => ({ name: `${folder}/${path}`, input })));
  return { name: folder + ending, file: await zip.blob() };
}
