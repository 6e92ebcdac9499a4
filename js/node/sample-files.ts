// Samples as they lie on disk.

import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { dirname, extname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { invalid, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { parseObject } from '../formats/json.js';
import type { GraphInput } from '../formats/onnx/inputs.js';
import { asSource } from '../io/input.js';
import type { Sampling } from '../job/types.js';
import type { App } from '../tuning/run/app.js';
import type { Feeds } from '../tuning/run/feeds.js';
import type { Graphs } from '../tuning/run/graphs.js';
import { named, runsInFiles, type Samples } from '../tuning/run/samples.js';
import { type Tokenizers, tokenized } from '../tuning/run/sentences.js';
import { TEXT_FILES, type Text, textsIn } from '../tuning/run/texts.js';
import { fileInput, pathIfAny, readWholeFile, statIfAny, statOf } from './file-input.js';
import { isFolder, listFiles } from './model-paths.js';
import { installedRuntime } from './peers.js';

const notText = (path: string) => invalid(`${path} is not UTF-8 text: save it as that`);

export async function textsAt(path: string): Promise<Text[]> {
  const bytes = await readWholeFile(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw notText(path);
  return textsIn(new TextDecoder().decode(bytes), path);
}

async function* jsonLines(path: string): AsyncGenerator<Feeds> {
  let number = 0;
  for await (const line of createInterface({
    input: createReadStream(path),
    crlfDelay: Infinity,
  })) {
    const name = `${path}, line ${++number}`;
    if (/[\0\ufffd]/.test(line)) throw notText(path);
    if (line.trim() === '') continue;
    let feeds: Feeds;
    try {
      feeds = JSON.parse(line.trim());
    } catch (error) {
      throw invalid(`${name}, is not JSON: ${messageOf(error)}`);
    }
    yield named(name, feeds);
  }
}

/** transformers.js keeps the graph one folder below its tokenizer. */
function tokenizerFolderOf(model: string): string {
  const home = resolve(isFolder(model) ? model : dirname(model));
  const folder = [home, dirname(home)].find((place) => statIfAny(join(place, 'tokenizer.json')));
  if (folder) return folder;
  throw invalid(`text needs the model's tokenizer.json, in ${home} or the folder above it`);
}

async function* tokenizedTexts(
  path: string,
  model: string,
  inputs: GraphInput[],
  options: JobOptions,
): AsyncGenerator<Feeds> {
  const folder = tokenizerFolderOf(model);
  const json = async (name: string) =>
    statIfAny(join(folder, name)) ? parseObject(await readWholeFile(join(folder, name)), name) : {};
  const { Tokenizer } = (await import('@huggingface/tokenizers')) as Tokenizers;
  const [definition, config] = [await json('tokenizer.json'), await json('tokenizer_config.json')];
  yield* tokenized(await textsAt(path), { Tokenizer, definition, config }, inputs, options);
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

const isModule = (path: string) => /\.m?js$/i.test(path) && !isFolder(path);

async function samplesAt(path: string, model: string, graphs: Graphs, options: JobOptions) {
  if (isModule(path)) return exportedBy(path);
  const { inputs } = await graphs.outline(graphs.onlyPath);
  if (isFolder(path))
    return { samples: runsInFiles(listFiles(path, options).inputs, inputs, options) };
  if (TEXT_FILES.test(path)) return { samples: tokenizedTexts(path, model, inputs, options) };
  return {
    samples: extname(path).toLowerCase() === '.jsonl' ? jsonLines(path) : asSource(fileInput(path)),
  };
}

/** `samples` are a path, or given as they are. `model` is the path that a tokenizer is looked for from. */
export async function samplingOf(samples: Samples, model: string): Promise<Sampling> {
  const path = pathIfAny(samples);
  if (path !== undefined) statOf(path);
  // An app may load a runtime of its own first, and then that is the one to use.
  if (path !== undefined && isModule(path)) await exportedBy(path);
  const runtime = installedRuntime();
  return {
    runtime,
    inputsFor: async (graphs, options) => ({
      runtime,
      ...(path === undefined ? { samples } : await samplesAt(path, model, graphs, options)),
    }),
  };
}
