// Which files of Vite's public folder make up which model, and by which rule.

import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { createFilter } from 'vite';
import { groupBy } from '../../base/collections.js';
import { checkChoice, checkInteger, checkOptions, invalid } from '../../base/errors.js';
import { COMPRESS_OPTIONS, type CompressOptions } from '../../encoder/options.js';
import { read } from '../../encoder/read/read.js';
import { SMALLEST_PART } from '../../encoder/write/container-writer.js';
import { WEIGHT_FILES } from '../../fetch/create-fetch.js';
import { closeFiles } from '../../model/model-file.js';
import { pathAs, VARIANTS, variantOf } from '../../model/variants.js';
import { fileInput } from '../../node/file-input.js';
import { filesIn } from '../../node/model-paths.js';

/** Paths are relative to Vite's root. */
export interface Rule
  extends Pick<CompressOptions, 'bits' | 'targetBytes' | 'plan' | 'keep' | 'as' | 'threads'> {
  /** Globs under the public folder. Of their files, those with the names that weights have are compressed. */
  include: string | string[];
  exclude?: string | string[];
  /** Of a Hugging Face folder's variants, such as `q8`, the only one to ship. */
  dtype?: string;
  /** The file that `tensorpress calibrate` wrote. */
  statistics?: string;
  /** The largest part, in bytes. */
  split?: number;
  /** The folder of the build that clients hold, or one .tpz. Updates from it are written too. */
  base?: string;
  /** Fails the build if the relative error of any output is above `maxError` on these samples, or in the app that they export. */
  check?: { samples: string; maxError: number; outputs?: string[] };
}

export interface PublicModel {
  rule: Rule;
  /** Under the public folder. The first names the others. */
  paths: string[];
  /** Set where it has several graphs: the folder that an app's paths are relative to. */
  folder?: string;
  /** Set for another form of a float graph that lies beside it. The rule may not suit it. */
  isSpare?: boolean;
}

export function checkRule(rule: Rule): Rule {
  checkOptions(rule, [
    ...COMPRESS_OPTIONS,
    ...['include', 'exclude', 'dtype', 'split', 'threads', 'check'],
  ]);
  if (rule.check) checkOptions(rule.check, ['samples', 'maxError', 'outputs']);
  if (!rule.include) throw invalid("a rule needs include, such as 'models/**'");
  if (rule.dtype !== undefined) checkChoice('dtype', rule.dtype, VARIANTS);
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

/** Hugging Face keeps the graphs in `onnx/`, and the same weights for other runtimes above it. */
function isSpare(path: string, all: string[]): boolean {
  const variant = variantOf(path);
  if (variant) return variant !== 'fp32' && all.includes(pathAs(path, 'fp32'));
  const folders = path.split('/').map((_, i, names) => names.slice(0, i).join('/'));
  return folders.some(
    (folder) =>
      all.includes(posix.join(folder, 'config.json')) &&
      all.some((other) => other.startsWith(posix.join(folder, 'onnx/'))),
  );
}

/** With samples or statistics, the graphs of a Hugging Face folder are one model, with one budget. */
function joinGraphs(models: PublicModel[], all: string[]): PublicModel[] {
  function folderOf({ rule, paths: [path], isSpare }: PublicModel): string | undefined {
    if (isSpare || !(rule.check || rule.statistics) || !path.endsWith('.onnx')) return undefined;
    const home = posix.dirname(path);
    return [home, posix.dirname(home)].find((folder) =>
      all.includes(posix.join(folder, 'config.json')),
    );
  }
  const byFolder = [...groupBy(models, ({ rule }) => rule).values()].flatMap((its) => [
    ...groupBy(its, folderOf),
  ]);
  return byFolder.flatMap(([folder, its]) =>
    folder === undefined || its.length === 1
      ? its
      : { rule: its[0].rule, folder, paths: its.flatMap(({ paths }) => paths) },
  );
}

/** The first rule that matches a file has it. `unwanted` are the variants that a `dtype` leaves out. */
export async function findModels(
  publicDir: string,
  rules: Rule[],
): Promise<{ models: PublicModel[]; unwanted: string[] }> {
  const all = existsSync(publicDir) ? [...filesIn(publicDir, '', [], {})].sort() : [];
  const models = new Map<string, PublicModel>();
  const unwanted = new Set<string>();
  for (const rule of rules) {
    const matches = createFilter(rule.include, rule.exclude, { resolve: publicDir });
    const isWanted = (path: string) =>
      !rule.dtype || (variantOf(path) ? variantOf(path) === rule.dtype : !isSpare(path, all));
    const paths = all.filter(
      (path) => matches(join(publicDir, path)) && WEIGHT_FILES.test(`/${path}`),
    );
    if (!paths.some(isWanted))
      throw invalid(
        `include: ${rule.include} matches no ${rule.dtype ? `${rule.dtype} ` : ''}model in ${publicDir || 'the public folder, as there is none'}`,
      );
    for (const path of paths.filter((one) => !models.has(one))) {
      if (!isWanted(path)) unwanted.add(path);
      else
        models.set(path, {
          rule,
          paths: [path, ...(await filesNamedBy(publicDir, path))],
          isSpare: !rule.dtype && isSpare(path, all),
        });
    }
  }
  const named = new Set([...models.values()].flatMap(({ paths }) => paths.slice(1)));
  return {
    models: joinGraphs(
      [...models.values()].filter(({ paths }) => !named.has(paths[0])),
      all,
    ),
    unwanted: [...unwanted].filter((path) => !models.has(path) && !named.has(path)),
  };
}
