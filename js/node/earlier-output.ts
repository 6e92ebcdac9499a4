// What an earlier run left at an output, and this one does not replace.
import { closeSync, lstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HEADER_BYTES, isTpz, partNumberOf } from '../container/records.js';

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return []; // What can't be listed is left alone.
  }
}

/** It follows no link, and so never leaves the folder. */
export function filesUnder(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === '.git' ? [] : filesUnder(path);
    return entry.isFile() && !entry.name.startsWith('.tensorpress-') ? [path] : [];
  });
}

/** Whether the file starts as that part of a .tpz does. A numbered backup of a whole .tpz does not. */
function isPart(path: string, part: number): boolean {
  const header = new Uint8Array(HEADER_BYTES);
  try {
    if (!lstatSync(path).isFile()) return false;
    const file = openSync(path, 'r');
    readSync(file, header);
    closeSync(file);
  } catch {
    return false;
  }
  return isTpz(header) && partNumberOf(header) === part;
}

/** Whether both its name and its content say that tensorpress wrote this file. */
export function isOurs(path: string): boolean {
  const [matched, part = 0] = /\.tpz(?:\.from-[\da-f]{16})?(?:\.(\d+))?$/.exec(path) ?? [];
  return matched !== undefined && isPart(path, Number(part));
}

/** The parts beside `path`, from its second on. */
export function partsBeside(path: string): string[] {
  const prefix = `${basename(path)}.`;
  return entriesOf(dirname(path))
    .map(({ name }) => (name.startsWith(prefix) ? name.slice(prefix.length) : ''))
    .filter((part) => /^[1-9]\d*$/.test(part) && isPart(`${path}.${part}`, Number(part)))
    .map((part) => `${path}.${part}`);
}
