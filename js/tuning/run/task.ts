// Runs a pipeline of transformers.js as an app, with our sessions in place of its own.

import { invalid, located, messageOf, TensorpressError } from '../../base/errors.js';
import { parseObject } from '../../formats/json.js';
import type { App } from './app.js';
import type { Session } from './runtime.js';
import { soundIn } from './task-inputs.js';
import { kindOfTask, type TaskKind } from './task-kinds.js';
import type { Text } from './texts.js';

interface Tokenizer {
  (text: string, options: object): object;
  chat_template?: unknown;
  /** Set for a model with many languages, which must be told them. */
  _build_translation_inputs?: unknown;
}

interface Pipeline {
  (input: unknown, options?: object): Promise<unknown>;
  task: string;
  model: ((inputs: object) => Promise<{ logits: { data: Float32Array } }>) & {
    config: { task_specific_params?: Record<string, unknown>; id2label?: Record<number, string> };
  };
  processor?: { feature_extractor?: { config: { sampling_rate?: number } } };
  tokenizer?: Tokenizer | null;
}

export interface Transformers {
  env: { logLevel?: number; remoteHost: string };
  LogLevel?: { NONE: number };
  pipeline(task: string, model: string, options: object): Promise<Pipeline>;
  PreTrainedTokenizer: new (definition: object, config: object) => Tokenizer;
  RawImage: { fromBlob(picture: Blob): Promise<unknown> };
}

/** What differs between Node and a page. */
export interface TaskHost {
  transformers: Transformers;
  /** The one that transformers.js loads. */
  runtime: { InferenceSession: { create(model: unknown, options: unknown): Promise<unknown> } };
  /** The model's folder, as transformers.js takes it. */
  folder: string;
  /** For its `pipeline`, such as the device. */
  loading: object;
  /** A file of that folder. Undefined if there is none. */
  fileAt(path: string): Promise<Uint8Array> | undefined;
  has(path: string): boolean;
  /** The path of the graph for which transformers.js asks a session. Undefined for any other model. */
  graphPathOf(model: unknown): string | undefined;
  /** The bytes of a sound or a picture. */
  read(name: string): Promise<Uint8Array>;
  /** What transformers.js gets in place of a session of ours. Default: that session. */
  handOver?(session: Promise<Session>): Promise<unknown>;
}

/** A text, or the name of a sound or a picture that the host reads. */
export type TaskInput = Text | { name: string; text?: never; pair?: never };

/** Where a folder has no tokenizer_config.json, this file has the settings that matter. */
export const SPECIAL_TOKENS = 'special_tokens_map.json';

export class PipelineTask {
  readonly #kind: TaskKind;

  constructor(
    readonly name: string,
    readonly host: TaskHost,
  ) {
    this.#kind = kindOfTask(name);
    // Its errors reach us too, without a dump of every input.
    host.transformers.env.logLevel = host.transformers.LogLevel?.NONE;
  }

  /** The paths of those that the pipeline loads, with the float graphs and without their external data. */
  async files(): Promise<string[]> {
    const asked = new Set<string>();
    const noSession = async () => ({
      inputNames: [],
      outputNames: [],
      run: async () => ({}),
      async release() {},
    });
    const { tokenizer } = await this.#pipeline(noSession, (file) =>
      asked.add(file.replace(/^\//, '')),
    );
    if (tokenizer) asked.add('tokenizer.json');
    return [...asked].filter((path) => this.host.has(path)).sort();
  }

  appOn(inputs: TaskInput[]): App {
    const open = (session: (path: string) => Promise<Session>) => this.#pipeline(session);
    const answerTo = (input: TaskInput, pipeline: Pipeline) =>
      this.#answerTo(input, pipeline).catch((error) => {
        if (!(error instanceof Error) || error.name === 'AbortError') throw error;
        throw located(
          input.name,
          error instanceof TensorpressError ? error : invalid(messageOf(error)),
        );
      });
    return async function* (host) {
      const pipeline = await open(host.session);
      for (const input of inputs) yield await answerTo(input, pipeline);
    };
  }

  async #answerTo(input: TaskInput, pipeline: Pipeline): Promise<unknown> {
    const { options, answerOf } = this.#kind;
    if (input.pair !== undefined) return this.#labelOfPair(input, pipeline);
    const settings = { ...options, ...this.#languagesFor(pipeline) };
    return answerOf(await pipeline(await this.#prepared(input, pipeline), settings));
  }

  /** The pipeline takes no pairs, so a page calls the model itself, as this does. */
  async #labelOfPair({ text, pair }: Text, { tokenizer, model }: Pipeline): Promise<unknown> {
    if (this.#kind.pipeline !== 'text-classification' || !tokenizer)
      throw invalid(
        'it holds a pair of texts, which only text-classification and text-ranking take',
      );
    const { data } = (await model(tokenizer(text, { text_pair: pair, truncation: true }))).logits;
    const best = data.indexOf(Math.max(...data));
    return model.config.id2label?.[best] ?? String(best);
  }

  #languagesFor({ tokenizer }: Pipeline): object | undefined {
    if (this.#kind.pipeline !== 'translation' || !tokenizer?._build_translation_inputs)
      return undefined;
    const [, src_lang, tgt_lang] = /^translation_(.+)_to_(.+)$/.exec(this.name) ?? [];
    if (src_lang) return { src_lang, tgt_lang };
    throw invalid(
      'this model has many languages: name two in the task, as in translation_eng_Latn_to_fra_Latn',
    );
  }

  async #prepared({ name, text }: TaskInput, { processor, tokenizer }: Pipeline): Promise<unknown> {
    if (this.#kind.takes === 'sound')
      return soundIn(
        await this.host.read(name),
        processor?.feature_extractor?.config.sampling_rate ?? 16000,
      );
    if (this.#kind.takes === 'picture') return this.#pictureIn(await this.host.read(name));
    // A chat model gets each line as its user's message.
    return this.name === 'text-generation' && tokenizer?.chat_template
      ? [{ role: 'user', content: text }]
      : text;
  }

  async #pictureIn(bytes: Uint8Array): Promise<unknown> {
    const { RawImage } = this.host.transformers;
    return RawImage.fromBlob(new Blob([bytes as BlobPart])).catch((error) =>
      Promise.reject(invalid(`it is no picture that can be read: ${messageOf(error)}`)),
    );
  }

  /** transformers.js looks for a tokenizer only by its tokenizer_config.json. */
  async #loneTokenizer(): Promise<Tokenizer | undefined> {
    const [definition, config] = await Promise.all(
      ['tokenizer.json', SPECIAL_TOKENS].map(this.host.fileAt),
    );
    if (!definition) return undefined;
    return new this.host.transformers.PreTrainedTokenizer(
      parseObject(definition, 'tokenizer.json'),
      config ? parseObject(config, SPECIAL_TOKENS) : {},
    );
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
      loading,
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
      const pipeline = await transformers.pipeline(this.#kind.pipeline, folder, {
        dtype: 'fp32',
        local_files_only: true,
        // Our sessions find it by what the graphs name, whatever config.json declares.
        use_external_data_format: false,
        progress_callback: onFile && (({ file }: { file?: string }) => file && onFile(file)),
        ...loading,
      });
      // T5 takes the prefix of its prompt from this name.
      if (pipeline.model.config.task_specific_params?.[this.name]) pipeline.task = this.name;
      pipeline.tokenizer ??= await this.#loneTokenizer();
      return pipeline;
    } catch (error) {
      if (error instanceof TensorpressError) throw error;
      throw invalid(`transformers.js can't load ${folder} for ${this.name}: ${messageOf(error)}`);
    } finally {
      InferenceSession.create = create;
    }
  }
}
