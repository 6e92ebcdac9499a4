// Texts as the samples of a graph that takes tokens.

import type { JobOptions } from '../../base/options.js';
import type { JsonObject } from '../../formats/json.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import type { Feeds } from './feeds.js';
import { named } from './samples.js';
import type { Text } from './texts.js';

/** The module of @huggingface/tokenizers. */
export interface Tokenizers {
  Tokenizer: new (
    tokenizer: JsonObject,
    config: JsonObject,
  ) => {
    encode(
      text: string,
      options: { text_pair?: string; return_token_type_ids: boolean },
    ): { ids: number[]; token_type_ids?: number[] };
    token_to_id(token: string): number | undefined;
  };
}

// What most text models take. Calibration gains little from longer runs.
const MOST_TOKENS = 512;

/** `definition` and `config` are what tokenizer.json and tokenizer_config.json hold. */
export async function* tokenized(
  texts: Text[],
  { Tokenizer, definition, config }: Tokenizers & { definition: JsonObject; config: JsonObject },
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  const tokenizer = new Tokenizer(definition, config);
  const length = (inputs.find(({ name }) => name === 'input_ids') ?? inputs[0])?.shape?.at(-1);
  const fixed = typeof length === 'number' ? length : undefined;
  const most = fixed ?? Math.min(MOST_TOKENS, Number(config.model_max_length) || Infinity);
  const padding =
    tokenizer.token_to_id(String(Object(config.pad_token).content ?? config.pad_token)) ?? 0;
  const mask = inputs.find(({ name }) => name.endsWith('attention_mask'));
  let cut = 0;
  const takesSegments = inputs.some(({ name }) => name === 'token_type_ids');
  for (const { name, text, pair } of texts) {
    const { ids, token_type_ids: segments } = tokenizer.encode(text, {
      text_pair: pair,
      return_token_type_ids: true,
    });
    if (ids.length > most) cut++;
    function fitted(values: number[], filler: number): number[][] {
      // The last token may be one that closes the text.
      const kept =
        values.length > most ? [...values.slice(0, most - 1), ...values.slice(-1)] : values;
      return [Array.from({ length: fixed ?? kept.length }, (_, i) => kept[i] ?? filler)];
    }
    yield named(name, {
      input_ids: fitted(ids, padding),
      ...(fixed &&
        mask && {
          [mask.name]: fitted(
            ids.map(() => 1),
            0,
          ),
        }),
      ...(takesSegments && segments && { token_type_ids: fitted(segments, 0) }),
    });
  }
  if (cut > 0)
    options.onWarning?.({
      code: 'SAMPLE_CUT',
      message: `${cut} of the lines were cut to ${most} tokens`,
    });
}
