// The build that clients hold, which a rule names as its `base`.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UPDATE_SUFFIX } from '../../container/open-files.js';
import { SeekableTpz } from '../../container/seekable-tpz.js';
import { fileInput } from '../../node/file-input.js';
import { isFolder, packedPathsAt } from '../../node/model-paths.js';
import type { PublicModel } from './rules.js';

/** By the path of the new file. A first deployment has none. */
export function basePathsOf({ rule: { base }, paths }: PublicModel, root: string) {
  const home = base && resolve(root, base);
  if (!home || !existsSync(home)) return new Map<string, string>();
  if (!isFolder(home)) return new Map([[paths[0], home]]);
  return new Map(
    paths
      .map((path) => [path, join(home, `${path}.tpz`)] as const)
      .filter(([, file]) => existsSync(file)),
  );
}

/** A .tpz, its parts, and the updates that lead to it. */
export function releasedWith(file: string): string[] {
  const updates = readdirSync(dirname(file)).filter(
    (name) => name !== basename(file) && name.replace(UPDATE_SUFFIX, '') === basename(file),
  );
  return [...packedPathsAt(file), ...updates.sort().map((name) => join(dirname(file), name))];
}

export async function idOfFile(path: string): Promise<string> {
  const tpz = await SeekableTpz.at(fileInput(path), {});
  return tpz.id().finally(() => tpz.close());
}
