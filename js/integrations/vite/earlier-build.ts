// The build that clients hold, which a rule names as its `base`.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UPDATE_SUFFIX } from '../../container/open-files.js';
import { isFolder, packedPathsAt } from '../../node/model-paths.js';
import type { PublicModel, Rule } from './rules.js';

/** Where a path under the public folder was in that build. A base that is one .tpz stands for any. */
export function earlierPathOf({ base }: Rule, root: string, path: string): string | undefined {
  const home = base && resolve(root, base);
  if (!home || !existsSync(home)) return undefined;
  return isFolder(home) ? join(home, path) : home;
}

/** All of a model's files in that build. A first deployment has none. */
export function earlierFilesOf({ rule, paths, folder }: PublicModel, root: string): string[] {
  // A task names its files itself.
  const wanted = rule.task ? [String(folder)] : paths.map((path) => `${path}.tpz`);
  const found = wanted.flatMap((path) => earlierPathOf(rule, root, path) ?? []).filter(existsSync);
  return [...new Set(found)].flatMap((path) =>
    isFolder(path) ? packedPathsAt(path) : releasedWith(path),
  );
}

/** A .tpz, its parts, and the updates that lead to it. */
export function releasedWith(file: string): string[] {
  const updates = readdirSync(dirname(file)).filter(
    (name) => name !== basename(file) && name.replace(UPDATE_SUFFIX, '') === basename(file),
  );
  return [...packedPathsAt(file), ...updates.sort().map((name) => join(dirname(file), name))];
}
