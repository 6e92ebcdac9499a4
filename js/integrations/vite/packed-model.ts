// Compresses one model into a cache, under a name made of its content, its rule and our version.
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  createReadStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { invalid } from '../../base/errors.js';
import type { Files, JobOptions, Source } from '../../base/options.js';
import { encodeModel } from '../../encoder/encode-model.js';
import { drain, START_OVER } from '../../encoder/passes.js';
import { asSource } from '../../io/input.js';
import { Evidence } from '../../node/evidence.js';
import { fileInput } from '../../node/file-input.js';
import { isFolder, listFiles, packedPathsAt } from '../../node/model-paths.js';
import { packageVersion } from '../../node/version.js';
import { worstErrorIn } from '../../tuning/judge.js';
import type { PublicModel } from './rules.js';

export interface Folders {
  root: string;
  publicDir: string;
  cacheDir: string;
}

export interface PackedModel {
  /** Holds `files`, at their paths under the public folder. */
  folder: string;
  files: string[];
  inputBytes: number;
  storedBytes: number;
  updateBytes?: number;
  error?: number;
  warnings: string[];
}

const SUMMARY = 'summary.json';

/** By the path of the new file. A first deployment has none. */
function basePathsOf({ rule: { base }, paths }: PublicModel, root: string): Map<string, string> {
  const home = base && resolve(root, base);
  if (!home || !existsSync(home)) return new Map();
  if (!isFolder(home)) return new Map([[paths[0], home]]);
  return new Map(
    paths
      .map((path) => [path, join(home, `${path}.tpz`)] as const)
      .filter(([, file]) => existsSync(file)),
  );
}

/** All files that the result depends on. */
export function filesBehind(model: PublicModel, { root, publicDir }: Folders): string[] {
  const { statistics, check } = model.rule;
  const named = [statistics, check?.samples].flatMap((path) =>
    path ? [...listFiles(resolve(root, path), {}).paths.values()] : [],
  );
  return [
    ...model.paths.map((path) => join(publicDir, path)),
    ...named,
    ...[...basePathsOf(model, root).values()].flatMap(packedPathsAt),
  ];
}

async function keyOf(model: PublicModel, folders: Folders): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([packageVersion(), model]));
  for (const file of filesBehind(model, folders))
    for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('hex').slice(0, 32);
}

const sourcesAt = (paths: Iterable<readonly [string, string]>): Files<Source> =>
  Object.fromEntries([...paths].map(([path, file]) => [path, asSource(fileInput(file))]));

async function compressInto(
  folder: string,
  model: PublicModel,
  { root, publicDir }: Folders,
): Promise<Omit<PackedModel, 'folder'>> {
  const { rule, paths } = model;
  const warnings: string[] = [];
  const onWarning: JobOptions['onWarning'] = ({ message }) => warnings.push(message);
  const bases = basePathsOf(model, root);
  if (rule.base && bases.size === 0)
    warnings.push(`there is no earlier version in ${rule.base}, so there is no update`);
  const options = {
    ...rule,
    onWarning,
    canStartOver: true,
    statistics: rule.statistics && asSource(fileInput(resolve(root, rule.statistics))),
    base: bases.size > 0 ? sourcesAt(bases) : undefined,
  };
  const written = new Map<string, string | undefined>();
  const info = await drain(
    encodeModel(new Map(paths.map((path) => [path, fileInput(join(publicDir, path))])), options),
    (chunk) => {
      if (chunk === START_OVER) {
        for (const file of written.keys()) rmSync(join(folder, file));
        return written.clear();
      }
      const file = `${chunk.path}.tpz${chunk.from ? `.from-${chunk.from}` : ''}${chunk.part ? `.${chunk.part}` : ''}`;
      written.set(file, chunk.from && chunk.path);
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      appendFileSync(join(folder, file), chunk.bytes);
    },
  );
  const { originalBytes, inputBytes = originalBytes, storedBytes, updates = [] } = info;
  const files = [...written].flatMap(([file, updated]) =>
    !updated || updates.some(({ path }) => path === updated) ? file : [],
  );
  const updateBytes =
    updates.length > 0
      ? updates.reduce((total, update) => total + update.storedBytes, 0)
      : undefined;
  if (!rule.check) return { files, inputBytes, storedBytes, updateBytes, warnings };

  const evidence = await Evidence.open(
    join(publicDir, paths[0]),
    resolve(root, rule.check.samples),
    {},
  );
  const error = worstErrorIn(
    await evidence.check(fileInput(join(folder, `${paths[0]}.tpz`)), { onWarning }),
  );
  if (!(error <= rule.check.maxError))
    throw invalid(
      `the relative error is ${error.toPrecision(3)}, which is above ${rule.check.maxError}`,
    );
  return { files, inputBytes, storedBytes, updateBytes, error, warnings };
}

export async function packModel(model: PublicModel, folders: Folders): Promise<PackedModel> {
  const folder = join(folders.cacheDir, await keyOf(model, folders));
  if (!existsSync(folder)) {
    mkdirSync(folders.cacheDir, { recursive: true });
    const temporary = mkdtempSync(`${folder}-`);
    try {
      writeFileSync(
        join(temporary, SUMMARY),
        JSON.stringify(await compressInto(temporary, model, folders)),
      );
      // Another process may have made it meanwhile.
      if (!existsSync(folder)) renameSync(temporary, folder);
    } finally {
      rmSync(temporary, { recursive: true, force: true });
    }
  }
  return { ...JSON.parse(readFileSync(join(folder, SUMMARY), 'utf8')), folder };
}
