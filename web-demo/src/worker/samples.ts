// The user's samples, read as the command reads them.
import type { JobOptions, Samples } from 'tensorpress';
import {
  inputKindOf,
  inputsAmong,
  noInputsIn,
  type PipelineTask,
  parseObject,
  runsInFiles,
  type Sampling,
  samplingOfTask,
  type TaskInput,
  textsIn,
  tokenized,
} from 'tensorpress/page';
import type { Model, Picked } from './context';
import type { Graph } from './graph';
import { problem } from './problem';
import { loadRuntime, type RuntimeName, withRuntime } from './runtime';
import { taskOn } from './task';

export type SampleSet = Picked | { text: string };

/** A model and what it is run on: a task, or else one of its graphs. */
export interface Evidence {
  files: Model;
  samples: SampleSet;
  task?: string;
  graph: Graph;
  tokenizer?: Blob;
  runtime: RuntimeName;
}

const TYPED = 'the text';

const jsonIn = async (file: Blob | undefined, name: string) =>
  file ? parseObject(new Uint8Array(await file.arrayBuffer()), name) : {};

export async function samplesOf(
  { files, samples, graph, tokenizer }: Evidence,
  options: JobOptions,
): Promise<Samples> {
  if ('files' in samples) {
    const entries = Object.entries(samples.files).sort(([a], [b]) => (a < b ? -1 : 1));
    return samples.origin === 'file' ? entries[0][1] : runsInFiles(entries, graph.inputs, options);
  }
  if (!tokenizer) throw problem('INVALID_ARGUMENT', 'Text needs the model with its tokenizer.json');
  const { Tokenizer } = await import('@huggingface/tokenizers');
  const definition = await jsonIn(tokenizer, 'tokenizer.json');
  const config = await jsonIn(files['tokenizer_config.json'], 'tokenizer_config.json');
  return tokenized(
    await textsIn(samples.text, TYPED),
    { Tokenizer, definition, config },
    graph.inputs,
    options,
  );
}

/** Texts, or the names of files. */
export async function taskInputsOf(
  samples: SampleSet,
  task: string,
  options: JobOptions,
): Promise<TaskInput[]> {
  const kind = inputKindOf(task);
  const place = 'files' in samples ? samples.name : TYPED;
  if (kind !== 'text')
    return inputsAmong(
      'files' in samples ? Object.keys(samples.files) : [],
      place,
      kind,
      options,
    ).map((name) => ({ name }));
  if ('text' in samples && samples.text.trim() !== '') return textsIn(samples.text, TYPED);
  throw noInputsIn(place, kind);
}

/** With a task, `work` also gets that. */
export async function withSampling<T>(
  evidence: Evidence,
  options: JobOptions,
  work: (sampling: Sampling, task?: PipelineTask) => Promise<T>,
): Promise<T> {
  const { files, samples, task } = evidence;
  if (!task)
    return withRuntime(evidence.runtime, (runtime) =>
      work({
        runtime,
        inputsFor: async (_, its) => ({ runtime, samples: await samplesOf(evidence, its) }),
      }),
    );
  const inputs = await taskInputsOf(samples, task, options);
  return taskOn(files, task, 'files' in samples ? samples.files : {}, async (pipeline) =>
    work(samplingOfTask(pipeline, inputs, await loadRuntime(evidence.runtime)), pipeline),
  );
}
