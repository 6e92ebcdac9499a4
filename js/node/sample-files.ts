// Samples as they lie on disk.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { dirname, extname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { serialize } from 'node:v8';
import { invalid, ioError, messageOf } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { type JsonObject, parseObject } from '../formats/json.js';
import { asSource } from '../io/input.js';
import type { Feeds } from '../tuning/feeds.js';
import { inputsOfGraph } from '../tuning/feeds.js';
import { loadModel } from '../tuning/loaded-model.js';
import { readArrays, runsOf, type Samples } from '../tuning/samples.js';
import { fileInput, readWholeFile, statIfAny, statOf } from './file-input.js';
import { isFolder, listFiles, modelAt } from './model-paths.js';
import { loadPeer } from './peers.js';

interface Tokenizers {
  Tokenizer: new (
    tokenizer: JsonObject,
    config: JsonObject,
  ) => { encode(text: string): { ids: number[] } };
}

// What most text models take. Calibration gains little from longer runs.
const MOST_TOKENS = 512;

async function* linesOf(path: string): AsyncGenerator<[text: string, number: number]> {
  let number = 0;
  try {
    for await (const line of createInterface({
      input: createReadStream(path),
      crlfDelay: Infinity,
    })) {
      number++;
      if (/[\0\uFFFD]/.test(line)) throw invalid(`${path}, line ${number}, is not UTF-8 text`);
      if (line.trim() !== '') yield [line.trim(), number];
    }
  } catch (error) {
    throw ioError(`cannot read ${path}`, error);
  }
}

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
  options: JobOptions,
): AsyncGenerator<Feeds> {
  const folder = tokenizerFolderOf(model);
  const json = async (name: string) =>
    statIfAny(join(folder, name)) ? parseObject(await readWholeFile(join(folder, name)), name) : {};
  const { Tokenizer } = loadPeer(['@huggingface/tokenizers'], 'reading text') as Tokenizers;
  const config = await json('tokenizer_config.json');
  const tokenizer = new Tokenizer(await json('tokenizer.json'), config);
  const most = Math.min(MOST_TOKENS, Number(config.model_max_length) || Infinity);
  let cut = 0;
  for await (const [line] of linesOf(path)) {
    const { ids } = tokenizer.encode(line);
    if (ids.length > most) cut++;
    // The last token may be one that closes the text.
    yield { input_ids: [ids.length > most ? [...ids.slice(0, most - 1), ...ids.slice(-1)] : ids] };
  }
  if (cut > 0)
    options.onWarning?.({
      code: 'SAMPLE_CUT',
      message: `${cut} of the lines were cut to ${most} tokens`,
    });
}

async function* folderOfArrays(folder: string, options: JobOptions): AsyncGenerator<Feeds> {
  for (const [name, input] of listFiles(folder, options).inputs) {
    if (/\.(np[yz]|safetensors)$/i.test(name)) yield await readArrays(input, options);
    else options.onWarning?.({ code: 'SKIPPED', message: `skipped ${name}: it is not an .npz` });
  }
}

async function exportedBy(path: string): Promise<Samples> {
  // Anew each time, as it may read its data while it loads.
  const { default: exported } = await import(`${pathToFileURL(resolve(path))}?${randomUUID()}`);
  if (exported === undefined) throw invalid(`${path} must have a default export that yields feeds`);
  return typeof exported === 'function' ? exported() : exported;
}

/** `model` is the path that a tokenizer is looked for from. Each call reads the samples anew. */
export async function samplesAt(
  path: string,
  model: string,
  options: JobOptions,
): Promise<Samples> {
  if (statOf(path).isDirectory()) return folderOfArrays(path, options);
  const extension = extname(path).toLowerCase();
  if (extension === '.txt') return tokenizedLines(path, model, options);
  if (extension === '.jsonl') return jsonLines(path);
  if (extension === '.mjs' || extension === '.js') return exportedBy(path);
  return asSource(fileInput(path));
}

/** Of what the samples come to, whichever files they are made from. */
export async function fingerprintOfSamples(path: string, model: string): Promise<string> {
  const { graph } = await loadModel(modelAt(model, {}), {});
  const hash = createHash('sha256');
  for await (const feeds of runsOf(await samplesAt(path, model, {}), inputsOfGraph(graph), {}))
    hash.update(serialize(feeds));
  return hash.digest('hex');
}
