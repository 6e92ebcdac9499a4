// The pipelines of transformers.js that can be named as a task: what each takes, and what its answer is.

import { invalid } from '../../base/errors.js';
import type { InputKind } from './task-inputs.js';

export interface TaskKind {
  /** transformers.js's name for it. */
  pipeline: string;
  takes: InputKind;
  options?: object;
  /** From what the pipeline gives. */
  answerOf(result: unknown): unknown;
}

type Kind = Omit<TaskKind, 'pipeline'>;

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
const bestLabel = (takes: InputKind): Kind => ({
  takes,
  options: { top_k: 1 },
  answerOf: labelsOf,
});

function generatedText(result: unknown): unknown {
  const text = field('generated_text')(result);
  return Array.isArray(text) ? text.at(-1).content : text;
}

const KINDS: Record<string, Kind> = {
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

const ALIASES = new Map([
  ['asr', 'automatic-speech-recognition'],
  ['embeddings', 'feature-extraction'],
  ['ner', 'token-classification'],
  ['sentiment-analysis', 'text-classification'],
  ['text-ranking', 'text-classification'],
]);

export const TASK_NAMES = Object.keys(KINDS);

/** Translation may name its languages, as in `translation_en_to_de` or `translation_eng_Latn_to_fra_Latn`. */
export function kindOfTask(name: string): TaskKind {
  const [stem] = name.split('_');
  const pipeline = ALIASES.get(stem) ?? stem;
  if (Object.hasOwn(KINDS, pipeline)) return { pipeline, ...KINDS[pipeline] };
  throw invalid(
    `there is no task "${name}", only ${TASK_NAMES.join(', ')}. For another, give an .mjs that exports app`,
  );
}

export const inputKindOf = (task: string) => kindOfTask(task).takes;
