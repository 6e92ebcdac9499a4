// Which files of Vite's public folder make up which model, and by which rule.

import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { createFilter } from 'vite';
import { groupBy } from '../../base/collections.js';
import { checkChoice, checkInteger, checkOptions, invalid } from '../../base/errors.js';
import { COMPRESS_OPTIONS, type CompressOptions } from '../../encoder/options.js';
import { filesNamedBy } from '../../encoder/read/read.js';
import { SMALLEST_PART } from '../../encoder/write/container-writer.js';
import { WEIGHT_FILES } from '../../fetch/create-fetch.js';
import { pathAs, VARIANTS, variantOf } from '../../model/variants.js';
import { fileInput } from '../../node/file-input.js';
import { filesIn } from '../../node/model-paths.js';
import { isFinderFile } from '../../tuning/run/samples.js';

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
  /** A pipeline of transformers.js. Each Hugging Face folder then ships just the files that it loads. */
  task?: string;
  /** The path of samples to calibrate on and judge by, as for `--calibrate`. */
  samples?: string;
  /** The result is no worse than this: a file, a folder, or a dtype such as `q8`. */
  match?: string;
  /** The relative error of each output stays within this. */
  maxError?: number;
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
  /** Set where it has a task or several graphs: the folder that their paths are relative to. */
  folder?: string;
  /** Set for another form of a float graph that lies beside it. The rule may not suit it. */
  isSpare?: boolean;
}

export function checkRule(rule: Rule): Rule {
  checkOptions(rule, [
    ...COMPRESS_OPTIONS,
    ...['include', 'exclude', 'dtype', 'split', 'threads', 'check'],
    ...['task', 'samples', 'match', 'maxError'],
  ]);
  if (rule.check) checkOptions(rule.check, ['samples', 'maxError', 'outputs']);
  if (!rule.include) throw invalid("a rule needs include, such as 'models/**'");
  if (rule.dtype !== undefined) checkChoice('dtype', rule.dtype, VARIANTS);
  if (rule.split !== undefined) checkInteger('split', rule.split, SMALLEST_PART);
  if (rule.check && !(rule.check.samples && rule.check.maxError >= 0))
    throw invalid('check needs samples and maxError');
  return rule;
}

async function filesBelongingTo(publicDir: string, path: string): Promise<string[]> {
  return (await filesNamedBy(fileInput(join(publicDir, path))))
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
    if (
      isSpare ||
      !(rule.check || rule.statistics || rule.samples || rule.task) ||
      !path.endsWith('.onnx')
    )
      return undefined;
    const home = posix.dirname(path);
    return [home, posix.dirname(home)].find((folder) =>
      all.includes(posix.join(folder, 'config.json')),
    );
  }
  const byFolder = [...groupBy(models, ({ rule }) => rule).values()].flatMap((its) => [
    ...groupBy(its, folderOf),
  ]);
  return byFolder.flatMap(([folder, its]) =>
    folder === undefined || (its.length === 1 && !its[0].rule.task)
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
    // A task, or a rival among the variants, starts from the float graphs.
    const startsFromFloats = rule.task ?? rule.match;
    const dtype = rule.dtype ?? (startsFromFloats ? 'fp32' : undefined);
    const isWanted = (path: string) =>
      !dtype || (variantOf(path) ? variantOf(path) === dtype : !isSpare(path, all));
    const paths = all.filter(
      (path) =>
        matches(join(publicDir, path)) && WEIGHT_FILES.test(`/${path}`) && !isFinderFile(path),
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
          paths: [path, ...(await filesBelongingTo(publicDir, path))],
          isSpare: !dtype && isSpare(path, all),
        });
    }
  }
  const named = new Set([...models.values()].flatMap(({ paths }) => paths.slice(1)));
  const joined = joinGraphs(
    [...models.values()].filter(({ paths }) => !named.has(paths[0])),
    all,
  );
  const stray = joined.find(({ rule, folder }) => rule.task && folder === undefined);
  if (stray)
    throw invalid(
      `a task needs a folder with config.json and onnx/ in it, and ${stray.paths[0]} is in none`,
    );
  return {
    // A task also writes the folder's other files, or leaves them out.
    models: joined.map((model) => {
      const inFolder = (path: string) =>
        model.folder === '.' || path.startsWith(`${model.folder}/`);
      return model.rule.task
        ? { ...model, paths: [...new Set([...model.paths, ...all.filter(inFolder)])] }
        : model;
    }),
    unwanted: [...unwanted].filter((path) => !models.has(path) && !named.has(path)),
  };
}
