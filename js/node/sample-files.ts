// Samples as they lie on disk.

import { randomUUID } from 'node:crypto';
import { dirname, extname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { invalid, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { type JsonObject, parseObject } from '../formats/json.js';
import { asSource } from '../io/input.js';
import type { Feeds } from '../tuning/run/feeds.js';
import type { GraphInput } from '../tuning/run/graph-inputs.js';
import type { Graphs } from '../tuning/run/graphs.js';
import type { App } from '../tuning/run/recording.js';
import { readArrays, type Samples } from '../tuning/run/samples.js';
import { fileInput, readWholeFile, statIfAny, statOf } from './file-input.js';
import { isFolder, listFiles } from './model-paths.js';
import { loadPeer } from './peers.js';
import { linesOf } from './text-files.js';

interface Tokenizers {
  Tokenizer: new (
    tokenizer: JsonObject,
    config: JsonObject,
  ) => { encode(text: string): { ids: number[] }; token_to_id(token: string): number | undefined };
}

// What most text models take. Calibration gains little from longer runs.
const MOST_TOKENS = 512;

async function* jsonLines(path: string): AsyncGenerator<Feeds> {
  for await (const [line, number] of linesOf(path)) {
    let feeds: Feeds;
    try {
      feeds = JSON.parse(line);
    } catch (error) {
      throw invalid(`${path}, line ${number}, is not JSON: ${messageOf(error)}`);
    }
    yield feeds;
  }
}

/** transformers.js keeps the graph one folder below its tokenizer. */
function tokenizerFolderOf(model: string): string {
  const home = resolve(isFolder(model) ? model : dirname(model));
  const folder = [home, dirname(home)].find((place) => statIfAny(join(place, 'tokenizer.json')));
  if (folder) return folder;
  throw invalid(`text needs the model's tokenizer.json, in ${home} or the folder above it`);
}

async function* tokenizedLines(
  path: string,
  model: string,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  const folder = tokenizerFolderOf(model);
  const json = async (name: string) =>
    statIfAny(join(folder, name)) ? parseObject(await readWholeFile(join(folder, name)), name) : {};
  const { Tokenizer } = loadPeer(['@huggingface/tokenizers'], 'reading text').module as Tokenizers;
  const config = await json('tokenizer_config.json');
  const tokenizer = new Tokenizer(await json('tokenizer.json'), config);
  const length = (inputs.find(({ name }) => name === 'input_ids') ?? inputs[0])?.shape?.at(-1);
  const fixed = typeof length === 'number' ? length : undefined;
  const most = fixed ?? Math.min(MOST_TOKENS, Number(config.model_max_length) || Infinity);
  const padding =
    tokenizer.token_to_id(String(Object(config.pad_token).content ?? config.pad_token)) ?? 0;
  const mask = inputs.find(({ name }) => name.endsWith('attention_mask'));
  let cut = 0;
  for await (const [line] of linesOf(path)) {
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

async function* folderOfArrays(
  folder: string,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  for (const [name, input] of listFiles(folder, options).inputs) {
    if (/\.(np[yz]|safetensors)$/i.test(name)) yield await readArrays(input, inputs, options);
    else options.onWarning?.({ code: 'SKIPPED', message: `skipped ${name}: it is not an .npz` });
  }
}

async function exportedBy(path: string): Promise<{ samples: Samples } | { app: App }> {
  // Anew each time, as it may read its data while it loads.
  const { default: exported, app } = await import(
    `${pathToFileURL(resolve(path))}?${randomUUID()}`
  );
  if (app !== undefined) return { app };
  if (exported === undefined)
    throw invalid(`${path} must export app, or have a default export that yields feeds`);
  return { samples: typeof exported === 'function' ? exported() : exported };
}

/** `model` is the path that a tokenizer is looked for from. Each call reads the samples anew. */
export async function samplesAt(
  path: string,
  model: string,
  graphs: Graphs,
  options: JobOptions,
): Promise<{ samples: Samples } | { app: App }> {
  const extension = statOf(path).isDirectory() ? '/' : extname(path).toLowerCase();
  if (extension === '.mjs' || extension === '.js') return exportedBy(path);
  const { inputs } = await graphs.outline(graphs.onlyPath);
  if (extension === '/') return { samples: folderOfArrays(path, inputs, options) };
  if (extension === '.txt') return { samples: tokenizedLines(path, model, inputs, options) };
  return { samples: extension === '.jsonl' ? jsonLines(path) : asSource(fileInput(path)) };
}
