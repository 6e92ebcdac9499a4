// The parts and updates that an output had before, and that no longer belong to it.
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { groupBy } from '../base/collections.js';
import { HEADER_BYTES, isTpz, partNumberOf } from '../container/records.js';
import { fileInput } from './file-input.js';
import { identifyPacked, namesIfListable } from './model-paths.js';

const SUFFIX = /^(.*?)(\.from-([\da-f]{16}))?(?:\.([1-9]\d*))?$/s;

/** Whether the file starts as that part of a .tpz does. A numbered backup of a whole .tpz does not. */
async function isPart(path: string, part: number): Promise<boolean> {
  const stats = lstatSync(path);
  if (!stats.isFile() || stats.size < HEADER_BYTES) return false;
  const header = await (await fileInput(path).open({})).source.read(0, HEADER_BYTES);
  return isTpz(header) && partNumberOf(header) === part;
}

/** An update from another version stays for as long as it leads to the output. */
async function leadsElsewhere(update: string, from: string, output: string): Promise<boolean> {
  const [its, own] = [await identifyPacked(update), await identifyPacked(output)];
  return its.updateFrom === from && its.id !== own.id;
}

/** Both its name and its content must show that a file was an output's. `written` are this job's own. */
export async function leftoversOf(
  outputs: string[],
  written: ReadonlySet<string>,
): Promise<string[]> {
  const leftovers: string[] = [];
  for (const [folder, its] of groupBy(outputs, dirname)) {
    const [names, own] = [
      new Set(its.map((path) => basename(path))),
      new Set([...written].map((path) => join(path))),
    ];
    for (const name of namesIfListable(folder)) {
      const [, output, updateSuffix = '', from, part = '0'] = SUFFIX.exec(name) ?? [];
      if (output === name || !names.has(output) || own.has(join(folder, name))) continue;
      const first = join(folder, output + updateSuffix);
      const isLeftover = async () =>
        (await isPart(join(folder, name), Number(part))) &&
        (own.has(first) || (await leadsElsewhere(first, from, join(folder, output))));
      // What can't be read is left alone.
      if (await isLeftover().catch(() => false)) leftovers.push(join(folder, name));
    }
  }
  return leftovers;
}
