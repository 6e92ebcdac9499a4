// Ready apps: transformers.js's pipelines.

import { invalid, messageOf, TensorpressError } from '../../base/errors.js';
import type { App } from './recording.js';
import type { Session } from './runtime.js';
import type { InputKind } from './task-inputs.js';
import { soundIn } from './task-inputs.js';

interface Pipeline {
  (input: unknown, options?: object): Promise<unknown>;
  processor?: { feature_extractor?: { config: { sampling_rate?: number } } };
  tokenizer?: { chat_template?: unknown };
}

export interface Transformers {
  env: { logLevel?: number };
  LogLevel?: { NONE: number };
  pipeline(task: string, model: string, options: object): Promise<Pipeline>;
  RawImage: { fromBlob(picture: Blob): Promise<unknown> };
}

/** What differs between Node and a page. */
export interface TaskHost {
  transformers: Transformers;
  /** The one that transformers.js loads. */
  runtime: { InferenceSession: { create(model: unknown, options: unknown): Promise<unknown> } };
  /** The model's folder, as transformers.js takes it. */
  folder: string;
  device: string;
  has(path: string): boolean;
  /** The path of the graph for which transformers.js asks a session. Undefined for any other model. */
  graphPathOf(model: unknown): string | undefined;
  /** The bytes of a sound or a picture. */
  read(input: string): Promise<Uint8Array>;
  /** What transformers.js gets in place of a session of ours. Default: that session. */
  handOver?(session: Promise<Session>): Promise<unknown>;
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
    `there is no task "${name}", only ${TASK_NAMES.join(', ')}. For another, give an .mjs that exports app`,
  );
}

export const TASK_NAMES = Object.keys(RECIPES);

export const inputKindOf = (task: string) => recipeFor(task).takes;

export class PipelineTask {
  readonly #recipe: Recipe;

  constructor(
    readonly name: string,
    readonly host: TaskHost,
  ) {
    this.#recipe = recipeFor(name);
    // Its errors reach us too, without a dump of every input.
    host.transformers.env.logLevel = host.transformers.LogLevel?.NONE;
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
    return [...asked].filter((path) => this.host.has(path)).sort();
  }

  /** `inputs` are texts, or what the host reads. */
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

  async #prepared(input: string, { processor, tokenizer }: Pipeline): Promise<unknown> {
    const { transformers, read } = this.host;
    if (this.#recipe.takes === 'sound')
      return soundIn(
        await read(input),
        input,
        processor?.feature_extractor?.config.sampling_rate ?? 16000,
      );
    if (this.#recipe.takes === 'picture')
      return transformers.RawImage.fromBlob(new Blob([(await read(input)) as BlobPart])).catch(
        (error) =>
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
    const {
      transformers,
      runtime,
      folder,
      device,
      graphPathOf,
      handOver = (own) => own,
    } = this.host;
    const { InferenceSession } = runtime;
    const { create } = InferenceSession;
    InferenceSession.create = (model, options) => {
      const path = graphPathOf(model);
      return path === undefined
        ? create.call(InferenceSession, model, options)
        : handOver(session(path));
    };
    try {
      return await transformers.pipeline(this.name, folder, {
        dtype: 'fp32',
        device,
        local_files_only: true,
        progress_callback: onFile && (({ file }: { file?: string }) => file && onFile(file)),
      });
    } catch (error) {
      if (error instanceof TensorpressError) throw error;
      throw invalid(`transformers.js can't load ${folder} for ${this.name}: ${messageOf(error)}`);
    } finally {
      InferenceSession.create = create;
    }
  }
}
