// Texts as the samples of a graph that takes tokens.

import type { JobOptions } from '../../base/options.js';
import type { JsonObject } from '../../formats/json.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import type { Feeds } from './feeds.js';

/** The module of @huggingface/tokenizers. */
export interface Tokenizers {
  Tokenizer: new (
    tokenizer: JsonObject,
    config: JsonObject,
  ) => { encode(text: string): { ids: number[] }; token_to_id(token: string): number | undefined };
}

// What most text models take. Calibration gains little from longer runs.
const MOST_TOKENS = 512;

/** `definition` and `config` are what tokenizer.json and tokenizer_config.json hold. */
export async function* tokenized(
  lines: AsyncIterable<string> | Iterable<string>,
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
  for await (const line of lines) {
    const { ids: all } = tokenizer.encode(line);
    if (all.length > most) cut++;
    // The last token may be one that closes the text.
    const ids = all.length > most ? [...all.slice(0, most - 1), ...all.slice(-1)] : all;
    const padded = (values: number[], filler: number) => [
      Array.from({ length: fixed ?? ids.length }, (_, i) => values[i] ?? filler),
    ];
    yield {
      input_ids: padded(ids, padding),
      ...(fixed &&
        mask && {
          [mask.name]: padded(
            ids.map(() => 1),
            0,
          ),
        }),
    };
  }
  if (cut > 0)
    options.onWarning?.({
      code: 'SAMPLE_CUT',
      message: `${cut} of the lines were cut to ${most} tokens`,
    });
}
