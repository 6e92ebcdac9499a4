import { isUtf8 } from 'node:buffer';
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { invalid, ioError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { SeekableTpz } from '../container/seekable-tpz.js';
import { init } from '../engine/init.js';
import type { Input } from '../io/input.js';
import type { ModelInput } from '../model/inputs.js';
import { fileInput, statIfAny, statOf, tryTo } from './file-input.js';

/** A file or a folder, as inputs by relative path. A lone file has the empty path. */
export interface Listing {
  inputs: Map<string, Input>;
  /** Where each is on disk. Standard input is nowhere. */
  paths: Map<string, string>;
}

export const isFolder = (path: string) => statOf(path).isDirectory();

function namesIn(folder: string): string[] {
  const names = tryTo(`read ${folder}`, () => readdirSync(folder, 'buffer'));
  const odd = names.find((name) => !isUtf8(name));
  if (odd) throw ioError(`cannot read ${join(folder, String(odd))}`, 'its name is not valid UTF-8');
  return names.map(String).sort();
}

/** Undefined for a link that leads to no file. */
function statOfEntry(path: string) {
  try {
    return statSync(path);
  } catch (cause) {
    if (/^(ENOENT|ENOTDIR|ELOOP)$/.test(String((cause as NodeJS.ErrnoException).code))) return;
    throw ioError(`cannot read ${path}`, cause);
  }
}

/** Follows links, as a Hugging Face cache is made of them, but never into a folder it is inside. */
export function* filesIn(
  folder: string,
  prefix: string,
  above: string[],
  options: JobOptions,
): Generator<string> {
  const skip = (path: string, why: string) =>
    options.onWarning?.({ code: 'SKIPPED', message: `skipped ${path}: ${why}` });
  const real = tryTo(`read ${folder}`, () => realpathSync(folder));
  if (above.some((ancestor) => join(ancestor, '/').startsWith(join(real, '/'))))
    return skip(prefix, 'the link makes a loop');
  for (const name of namesIn(folder)) {
    const stats = statOfEntry(join(folder, name));
    if (name === '.git') skip(prefix + name, 'it is no part of the model');
    else if (stats?.isDirectory())
      yield* filesIn(join(folder, name), `${prefix}${name}/`, [...above, real], options);
    else if (stats?.isFile()) yield prefix + name;
    else skip(prefix + name, stats ? 'it is not a regular file' : 'the link leads nowhere');
  }
}

export function listFiles(path: string, options: JobOptions): Listing {
  const names = isFolder(path) ? [...filesIn(path, '', [], options)].sort() : [''];
  if (names.length === 0) throw invalid(`the folder ${path} has no files`);
  const paths = new Map(names.map((name) => [name, name ? join(path, name) : path]));
  return { inputs: new Map([...paths].map(([name, path]) => [name, fileInput(path)])), paths };
}

/** The further parts of a split .tpz that lie beside it. */
export function laterPartsOf(path: string): string[] {
  const parts: string[] = [];
  while (statIfAny(`${path}.${parts.length + 1}`)) parts.push(`${path}.${parts.length + 1}`);
  return parts;
}

/** A folder may let us open a file, and yet not list it. */
export function namesIfListable(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The id of what a .tpz restores, and for an update that of its base. */
export async function identifyPacked(path: string): Promise<{ id: string; updateFrom?: string }> {
  await init();
  const tpz = await SeekableTpz.at(fileInput(path), {});
  return { id: await tpz.id().finally(() => tpz.close()), updateFrom: tpz.packed.updateFrom };
}

const DESCRIBES_OTHERS = /(\.onnx|^model\.json|weights_manifest\.json)$/i;
const HOLDS_RAW_WEIGHTS = /(\.onnx[._]?data.*|\.(data|bin|weights?|pb)|^[^.]*shard[^.]*)$/i;

/** The paths of the models beside a file of raw weights, which may say where its tensors are. */
export function modelsBeside(path: string): string[] {
  if (!HOLDS_RAW_WEIGHTS.test(basename(path))) return [];
  const folder = dirname(path);
  return namesIfListable(folder)
    .filter((name) => DESCRIBES_OTHERS.test(name))
    .sort()
    .map((name) => join(folder, name))
    .filter((other) => statIfAny(other)?.isFile());
}

/** A file or a folder, as the functions that read a model take it. */
export function modelAt(path: string, options: JobOptions): ModelInput {
  const { inputs } = listFiles(path, options);
  return inputs.get('') ?? Object.fromEntries(inputs);
}

/** The files of a .tpz, or of a folder of them. */
export const packedPathsAt = (path: string) => [
  ...listFiles(path, {}).paths.values(),
  ...laterPartsOf(path),
];
