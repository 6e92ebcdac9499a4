// Which files of Vite's public folder make up which model, and by which rule.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { createFilter } from 'vite';
import { checkInteger, invalid } from '../../base/errors.js';
import type { CompressOptions } from '../../encoder/options.js';
import { read } from '../../encoder/read.js';
import { SMALLEST_PART } from '../../encoder/write/container-writer.js';
import { WEIGHT_FILES } from '../../fetch/create-fetch.js';
import { closeFiles } from '../../model/model-file.js';
import { fileInput } from '../../node/file-input.js';
import { listFiles } from '../../node/model-paths.js';

/** Paths are relative to Vite's root. */
export interface Rule
  extends Pick<CompressOptions, 'bits' | 'targetBytes' | 'plan' | 'keep' | 'as' | 'threads'> {
  /** Globs under the public folder. Of their files, those with the names that weights have are compressed. */
  include: string | string[];
  exclude?: string | string[];
  /** The file that `tensorpress calibrate` wrote. */
  statistics?: string;
  /** The largest part, in bytes. */
  split?: number;
  /** The folder of the build that clients hold, or one .tpz. Updates from it are written too. */
  base?: string;
  /** Fails the build if the relative error of any output is above `maxError` on these samples. */
  check?: { samples: string; maxError: number };
}

export interface PublicModel {
  rule: Rule;
  /** Under the public folder. The first names the others. */
  paths: string[];
}

export function checkRule(rule: Rule): Rule {
  if (!rule?.include) throw invalid("a rule needs include, such as 'models/**'");
  if (rule.split !== undefined) checkInteger('split', rule.split, SMALLEST_PART);
  if (rule.check && !(rule.check.samples && rule.check.maxError >= 0))
    throw invalid('check needs samples and maxError');
  return rule;
}

async function filesNamedBy(publicDir: string, path: string): Promise<string[]> {
  const files = await read(new Map([['', fileInput(join(publicDir, path))]]), {});
  await closeFiles(files);
  return files[0].refersTo
    .map((name) => posix.join(posix.dirname(path), name))
    .filter((other) => existsSync(join(publicDir, other)));
}

/** The first rule that matches a file has it. */
export async function findModels(publicDir: string, rules: Rule[]): Promise<PublicModel[]> {
  const all = existsSync(publicDir) ? [...listFiles(publicDir, {}).paths.keys()] : [];
  const models = new Map<string, PublicModel>();
  for (const rule of rules) {
    const matches = createFilter(rule.include, rule.exclude, { resolve: publicDir });
    const paths = all.filter(
      (path) => matches(join(publicDir, path)) && WEIGHT_FILES.test(`/${path}`),
    );
    if (paths.length === 0)
      throw invalid(`include: ${rule.include} matches no model in ${publicDir}`);
    for (const path of paths)
      if (!models.has(path))
        models.set(path, { rule, paths: [path, ...(await filesNamedBy(publicDir, path))] });
  }
  const named = new Set([...models.values()].flatMap(({ paths }) => paths.slice(1)));
  return [...models.values()].filter(({ paths }) => !named.has(paths[0]));
}
