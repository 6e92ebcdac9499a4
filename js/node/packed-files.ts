// Which .tpz files of a folder restore its latest version, where it holds whole files and updates.

import { join } from 'node:path';
import { invalid, located, truncated } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { isLaterPart, UPDATE_SUFFIX, withoutTpz } from '../container/open-files.js';
import { isTpz } from '../container/records.js';
import type { Input } from '../io/input.js';
import { isFinderFile } from '../tuning/run/samples.js';
import { fileInput, statIfAny } from './file-input.js';
import { identifyPacked, type Listing } from './model-paths.js';

export interface PackedFile {
  input: Input;
  /** Where it is on disk. Standard input is nowhere. */
  origin?: string;
  /** For an update: a whole .tpz, and the updates since. */
  bases: string[];
}

/**
 * `versions` are the paths that the file has in each folder, the oldest first. A whole file starts
 * the chain anew, and an update continues it where its name has the id of the chain so far.
 */
async function chainThrough(versions: string[]): Promise<string[]> {
  let chain: string[] = [];
  let id: string | undefined;
  for (const path of versions) {
    const append = async (file: string) => {
      const its = await identifyPacked(file);
      chain = its.updateFrom ? [...chain, file] : [file];
      id = its.id;
    };
    if (statIfAny(path)) await append(path);
    if (id && statIfAny(`${path}.from-${id}`)) await append(`${path}.from-${id}`);
  }
  return chain;
}

async function isTpzFile(input: Input): Promise<boolean> {
  return isTpz(await (await input.open({})).source.read(0, 4));
}

/** By the path of the whole file. `bases` are paths of the kind that the listing's is. */
export async function packedFilesIn(
  { inputs, paths }: Listing,
  bases: string[],
  { onWarning }: JobOptions,
): Promise<Map<string, PackedFile>> {
  const lone = inputs.get('');
  if (lone) return new Map([['', { input: lone, origin: paths.get(''), bases }]]);
  const wholes = new Map<string, string>();
  const updated = new Set<string>();
  for (const [path, file] of paths) {
    const whole = path.replace(UPDATE_SUFFIX, '');
    if (isFinderFile(path) && !(await isTpzFile(fileInput(file)))) continue;
    if (whole !== path) updated.add(whole);
    if (withoutTpz(whole) !== whole) wholes.set(whole, file.replace(UPDATE_SUFFIX, ''));
    else if (!isLaterPart(path))
      onWarning?.({ code: 'SKIPPED', message: `skipped ${path}: it is not a .tpz` });
    else if (!inputs.has(path.replace(/\.\d+$/, '')))
      throw truncated(`${path} is a part of a .tpz whose first part is missing`);
  }
  if (wholes.size === 0) throw invalid('the folder has no .tpz files');
  const packed = new Map<string, PackedFile>();
  for (const [path, file] of wholes) {
    const chain =
      bases.length > 0 || updated.has(path)
        ? await chainThrough([...bases.map((base) => join(base, path)), file]).catch((error) =>
            Promise.reject(located(path, error)),
          )
        : [file];
    const origin = chain.pop();
    if (origin?.replace(UPDATE_SUFFIX, '') !== file)
      throw invalid(
        `${path} is there only as an update, and needs its base: the folder that it was made from`,
      );
    packed.set(path, { input: fileInput(origin), origin, bases: chain });
  }
  return packed;
}
