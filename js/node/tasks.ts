// Ready apps: transformers.js's pipelines.

import { relative, resolve, sep } from 'node:path';
import { invalid, messageOf, TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import type { App } from '../tuning/run/recording.js';
import type { Session } from '../tuning/run/runtime.js';
import { statIfAny } from './file-input.js';
import { isFolder } from './model-paths.js';
import { loadPeer } from './peers.js';
import type { InputKind } from './task-inputs.js';
import { readSound, taskInputsAt } from './task-inputs.js';

interface Pipeline {
  (input: unknown, options?: object): Promise<unknown>;
  processor?: { feature_extractor?: { config: { sampling_rate?: number } } };
  tokenizer?: { chat_template?: unknown };
}

interface Transformers {
  env: { logLevel?: number };
  LogLevel?: { NONE: number };
  pipeline(task: string, model: string, options: object): Promise<Pipeline>;
  RawImage: { read(path: string): Promise<unknown> };
}

interface Recipe {
  takes: InputKind;
  options?: object;
  /** From what the pipeline gives. */
  answerOf(result: unknown): unknown;
}

// Enough to show how a text goes on. Each token is a run of the model.
const GREEDY = { max_new_tokens: 24, do_sample: false };
// A model that is stuck repeats itself up to its limit, which would outweigh all other mistakes.
const TRANSCRIBING = { max_new_tokens: 128, do_sample: false };

const field = (name: string) => (result: unknown) => Object([result].flat()[0])[name];
const labelsOf = (result: unknown) =>
  [result]
    .flat()
    .map((one) => String(Object(one).label ?? Object(one).entity).replaceAll(' ', '_'))
    .join(' ');
const bestLabel = (takes: InputKind): Recipe => ({
  takes,
  options: { top_k: 1 },
  answerOf: labelsOf,
});

function generatedText(result: unknown): unknown {
  const text = field('generated_text')(result);
  return Array.isArray(text) ? text.at(-1).content : text;
}

const RECIPES: Record<string, Recipe | undefined> = {
  'automatic-speech-recognition': {
    takes: 'sound',
    options: TRANSCRIBING,
    answerOf: field('text'),
  },
  'text-generation': {
    takes: 'text',
    options: { ...GREEDY, return_full_text: false },
    answerOf: generatedText,
  },
  'text2text-generation': { takes: 'text', options: GREEDY, answerOf: generatedText },
  translation: { takes: 'text', options: TRANSCRIBING, answerOf: field('translation_text') },
  summarization: { takes: 'text', options: GREEDY, answerOf: field('summary_text') },
  'feature-extraction': {
    takes: 'text',
    options: { pooling: 'mean', normalize: true },
    answerOf: (tensor) => tensor,
  },
  'text-classification': bestLabel('text'),
  'token-classification': { takes: 'text', answerOf: labelsOf },
  'audio-classification': bestLabel('sound'),
  'image-classification': bestLabel('picture'),
  'image-feature-extraction': { takes: 'picture', answerOf: (tensor) => tensor },
  'image-to-text': { takes: 'picture', options: GREEDY, answerOf: generatedText },
  'object-detection': { takes: 'picture', answerOf: labelsOf },
};

const ALIASES: Record<string, string | undefined> = {
  asr: 'automatic-speech-recognition',
  embeddings: 'feature-extraction',
  ner: 'token-classification',
  'sentiment-analysis': 'text-classification',
};

/** Translation may name its languages, as in `translation_en_to_de`. */
function recipeFor(name: string): Recipe {
  const stem = name.split('_')[0];
  const known = Object.hasOwn(ALIASES, stem) ? String(ALIASES[stem]) : stem;
  if (Object.hasOwn(RECIPES, known)) return RECIPES[known] as Recipe;
  throw invalid(
    `there is no task "${name}", only ${Object.keys(RECIPES).join(', ')}. For another, give an .mjs that exports app`,
  );
}

export class PipelineTask {
  /** The one that transformers.js loads: two copies in a process clash. */
  readonly runtime: {
    InferenceSession: { create(model: unknown, options: unknown): Promise<unknown> };
  };
  readonly #transformers: Transformers;
  readonly #recipe: Recipe;

  constructor(
    private readonly name: string,
    private readonly folder: string,
  ) {
    this.#recipe = recipeFor(name);
    if (!isFolder(folder))
      throw invalid(
        `a task needs the model's folder, with config.json and onnx/ in it, and ${folder} is a file`,
      );
    const { module, require } = loadPeer(['@huggingface/transformers'], 'a task');
    this.#transformers = module as Transformers;
    // Its errors reach us too, without a dump of every input.
    this.#transformers.env.logLevel = this.#transformers.LogLevel?.NONE;
    this.runtime = require('onnxruntime-node');
  }

  /** The paths of those that the pipeline loads, with the float graphs. */
  async files(): Promise<string[]> {
    const asked = new Set<string>();
    const noSession = async () => ({
      inputNames: [],
      outputNames: [],
      run: async () => ({}),
      async release() {},
    });
    await this.#pipeline(noSession, (file) => asked.add(file.replace(/^\//, '')));
    return [...asked].filter((path) => statIfAny(resolve(this.folder, path))?.isFile()).sort();
  }

  async inputsAt(path: string, options: JobOptions): Promise<string[]> {
    return taskInputsAt(path, this.#recipe.takes, options);
  }

  appOn(inputs: string[]): App {
    const { options, answerOf } = this.#recipe;
    const open = (session: (path: string) => Promise<Session>) => this.#pipeline(session);
    const prepared = (input: string, pipeline: Pipeline) => this.#prepared(input, pipeline);
    return async function* (host) {
      const pipeline = await open(host.session);
      for (const input of inputs)
        yield answerOf(await pipeline(await prepared(input, pipeline), { ...options }));
    };
  }

  #prepared(input: string, { processor, tokenizer }: Pipeline): unknown {
    if (this.#recipe.takes === 'sound')
      return readSound(input, processor?.feature_extractor?.config.sampling_rate ?? 16000);
    if (this.#recipe.takes === 'picture')
      return this.#transformers.RawImage.read(resolve(input)).catch((error) =>
        Promise.reject(invalid(`${input} is no picture that can be read: ${messageOf(error)}`)),
      );
    // A chat model gets each line as its user's message.
    return this.name === 'text-generation' && tokenizer?.chat_template
      ? [{ role: 'user', content: input }]
      : input;
  }

  /** transformers.js has no hook for sessions, so while it loads, the runtime hands out ours. */
  async #pipeline(
    session: (path: string) => Promise<Session>,
    onFile?: (file: string) => void,
  ): Promise<Pipeline> {
    const folder = resolve(this.folder);
    const { InferenceSession } = this.runtime;
    const { create } = InferenceSession;
    InferenceSession.create = (model, options) =>
      typeof model === 'string'
        ? session(relative(folder, model).replaceAll(sep, '/'))
        : create.call(InferenceSession, model, options);
    try {
      return await this.#transformers.pipeline(this.name, folder, {
        dtype: 'fp32',
        device: 'cpu',
        local_files_only: true,
        progress_callback: onFile && (({ file }: { file?: string }) => file && onFile(file)),
      });
    } catch (error) {
      if (error instanceof TensorpressError) throw error;
      throw invalid(
        `transformers.js can't load ${this.folder} for ${this.name}: ${messageOf(error)}`,
      );
    } finally {
      InferenceSession.create = create;
    }
  }
}
