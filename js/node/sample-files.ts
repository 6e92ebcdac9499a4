// Samples as they lie on disk.

import { randomUUID } from 'node:crypto';
import { dirname, extname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { invalid, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { parseObject } from '../formats/json.js';
import type { GraphInput } from '../formats/onnx/inputs.js';
import { asSource } from '../io/input.js';
import type { Feeds } from '../tuning/run/feeds.js';
import type { Graphs } from '../tuning/run/graphs.js';
import type { App } from '../tuning/run/recording.js';
import { runsInFiles, type Samples } from '../tuning/run/samples.js';
import { type Tokenizers, tokenized } from '../tuning/run/sentences.js';
import { fileInput, readWholeFile, statIfAny, statOf } from './file-input.js';
import { isFolder, listFiles } from './model-paths.js';
import { loadPeer } from './peers.js';
import { linesOf, textsIn } from './text-files.js';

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
  const [definition, config] = [await json('tokenizer.json'), await json('tokenizer_config.json')];
  yield* tokenized(textsIn(path), { Tokenizer, definition, config }, inputs, options);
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
  if (extension === '/')
    return { samples: runsInFiles(listFiles(path, options).inputs, inputs, options) };
  if (extension === '.txt') return { samples: tokenizedLines(path, model, inputs, options) };
  return { samples: extension === '.jsonl' ? jsonLines(path) : asSource(fileInput(path)) };
}
