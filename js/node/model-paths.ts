import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { invalid } from '../errors.js';
import type { Input } from '../io/input.js';
import type { JobOptions } from '../options.js';
import { failedTo, fileInput } from './file-input.js';

/** A file or a folder, as inputs by relative path. A lone file has the empty path. */
export interface Listing {
  inputs: Map<string, Input>;
  /** Where they are on disk. */
  paths: string[];
}

export const isFolder = async (path: string) =>
  (await stat(path).catch(failedTo(`read ${path}`))).isDirectory();

/** Follows links, as a Hugging Face cache is made of them, but never into a folder it is inside. */
async function* filesIn(
  folder: string,
  prefix: string,
  above: string[],
  options: JobOptions,
): AsyncGenerator<string> {
  const skip = (path: string, why: string) =>
    options.onWarning?.({ code: 'SKIPPED', message: `skipped ${path}: ${why}` });
  const real = await realpath(folder);
  if (above.some((ancestor) => join(ancestor, '/').startsWith(join(real, '/'))))
    return skip(prefix, 'the link makes a loop');
  for (const name of (await readdir(folder).catch(failedTo(`read ${folder}`))).sort()) {
    const stats = await stat(join(folder, name)).catch(() => undefined);
    if (name === '.git') skip(prefix + name, 'it is no part of the model');
    else if (stats?.isDirectory())
      yield* filesIn(join(folder, name), `${prefix}${name}/`, [...above, real], options);
    else if (stats?.isFile()) yield prefix + name;
    else skip(prefix + name, stats ? 'it is not a regular file' : 'the link leads nowhere');
  }
}

export async function listFiles(path: string, options: JobOptions): Promise<Listing> {
  if (!(await isFolder(path))) return { inputs: new Map([['', fileInput(path)]]), paths: [path] };
  const names: string[] = [];
  for await (const name of filesIn(path, '', [], options)) names.push(name);
  if (names.length === 0) throw invalid(`the folder ${path} has no files`);
  return {
    inputs: new Map(names.sort().map((name) => [name, fileInput(join(path, name))])),
    paths: names.map((name) => join(path, name)),
  };
}

const DESCRIBES_OTHERS = /(\.onnx|^model\.json)$/i;
const HOLDS_RAW_WEIGHTS = /(\.onnx[._]?data.*|\.(data|bin|weights?|pb)|^[^.]*shard[^.]*)$/i;

/** The models beside a file of raw weights, which may say where its tensors are. */
export async function modelsBeside(path: string): Promise<Map<string, Input>> {
  const folder = dirname(path);
  const names = HOLDS_RAW_WEIGHTS.test(basename(path)) ? await readdir(folder).catch(() => []) : [];
  const models = new Map<string, Input>();
  for (const name of names.filter((other) => DESCRIBES_OTHERS.test(other)).sort()) {
    if ((await stat(join(folder, name)).catch(() => undefined))?.isFile())
      models.set(name, fileInput(join(folder, name)));
  }
  return models;
}
