// The user's samples, read as the command reads them.
import type { Inputs, JobOptions, Samples } from 'tensorpress';
import {
  inputKindOf,
  inputsAmong,
  noInputsIn,
  parseObject,
  runsInFiles,
  tokenized,
} from 'tensorpress/page';
import type { Picked } from '../dropped-files';
import type { Model } from './context';
import type { Graph } from './graph';
import { problem } from './problem';
import { withRuntime } from './runtime';
import { taskOn } from './task';

export type SampleSet = Picked | { text: string };

/** A model and what it is run on: a task, or else one of its graphs. */
export interface Evidence {
  files: Model;
  samples: SampleSet;
  task?: string;
  graph: Graph;
  tokenizer?: Blob;
}

const linesOf = (text: string) =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

const jsonIn = async (file: Blob | undefined, name: string) =>
  file ? parseObject(new Uint8Array(await file.arrayBuffer()), name) : {};

async function samplesOf(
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
  return tokenized(linesOf(samples.text), { Tokenizer, definition, config }, graph.inputs, options);
}

/** Texts, or the names of files. */
export function taskInputsOf(samples: SampleSet, task: string, options: JobOptions): string[] {
  const kind = inputKindOf(task);
  const place = 'files' in samples ? samples.name : 'the text';
  if (kind !== 'text')
    return inputsAmong('files' in samples ? Object.keys(samples.files) : [], place, kind, options);
  const lines = 'text' in samples ? linesOf(samples.text) : [];
  if (lines.length === 0) throw noInputsIn(place, kind);
  return lines;
}

/** Each call of `inputs` reads the samples anew. */
export function withInputs<T>(
  evidence: Evidence,
  options: JobOptions,
  work: (inputs: () => Promise<Inputs>) => Promise<T>,
): Promise<T> {
  const { files, samples, task } = evidence;
  if (!task)
    return withRuntime((runtime) =>
      work(async () => ({ runtime, samples: await samplesOf(evidence, options) })),
    );
  const inputs = taskInputsOf(samples, task, options);
  return taskOn(files, task, 'files' in samples ? samples.files : {}, (pipeline) =>
    work(async () => ({ runtime: pipeline.host.runtime, app: pipeline.appOn(inputs) })),
  );
}
