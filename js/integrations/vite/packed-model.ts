// Compresses one model into a cache, under a name made of its content, its rule and our version.

import { createHash } from 'node:crypto';
import {
  appendFileSync,
  copyFileSync,
  createReadStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { Files, JobOptions, Source } from '../../base/options.js';
import { UPDATE_SUFFIX } from '../../container/open-files.js';
import { openStatistics } from '../../encoder/analyse/statistics.js';
import { encodeModel } from '../../encoder/encode-model.js';
import { drain, START_OVER } from '../../encoder/passes.js';
import { asSource } from '../../io/input.js';
import { Evidence } from '../../node/evidence.js';
import { fileInput } from '../../node/file-input.js';
import { listFiles, modelAt } from '../../node/model-paths.js';
import { packageVersion } from '../../node/version.js';
import { worstErrorIn } from '../../tuning/judge/judge.js';
import { basePathsOf, idOfFile, releasedWith } from './earlier-build.js';
import type { PublicModel } from './rules.js';
import type { Site } from './site.js';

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

/** All files that the result depends on. */
export function filesBehind(model: PublicModel, { root, publicDir }: Site): string[] {
  const { statistics, check } = model.rule;
  const named = [statistics, check?.samples].flatMap((path) =>
    path ? [...listFiles(resolve(root, path), {}).paths.values()] : [],
  );
  return [
    ...model.paths.map((path) => join(publicDir, path)),
    ...named,
    ...[...basePathsOf(model, root).values()].flatMap(releasedWith),
  ];
}

async function evidenceFor(
  { rule, paths, folder }: PublicModel,
  { root, publicDir }: Site,
): Promise<Evidence> {
  const samples = resolve(root, String(rule.check?.samples));
  return Evidence.open(
    { model: join(publicDir, folder ?? paths[0]), samples, isFloatsOnly: true },
    {},
  );
}

async function fittedBy(path?: string): Promise<Set<number> | undefined> {
  return path === undefined ? undefined : (await openStatistics(fileInput(path), {})).fitted();
}

async function keyOf(model: PublicModel, site: Site): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([packageVersion(), model]));
  for (const file of filesBehind(model, site))
    for await (const chunk of createReadStream(file)) hash.update(chunk);
  if (model.rule.check) hash.update(await (await evidenceFor(model, site)).fingerprint());
  return hash.digest('hex').slice(0, 32);
}

const sourcesAt = (paths: Iterable<readonly [string, string]>): Files<Source> =>
  Object.fromEntries([...paths].map(([path, file]) => [path, asSource(fileInput(file))]));

/** A file that has not changed since the base ships as it did then, with the updates that lead to it. */
async function withEarlierUpdates(folder: string, fresh: string[], bases: Map<string, string>) {
  let files = fresh;
  for (const [path, base] of bases) {
    const packed = `${path}.tpz`;
    if ((await idOfFile(join(folder, packed))) !== (await idOfFile(base))) continue;
    files = files.filter((file) => !file.startsWith(packed));
    for (const earlier of releasedWith(base)) {
      const file = packed + earlier.slice(base.length);
      copyFileSync(earlier, join(folder, file));
      files.push(file);
    }
  }
  return files;
}

async function compressInto(
  folder: string,
  model: PublicModel,
  site: Site,
): Promise<Omit<PackedModel, 'folder'>> {
  const { root, publicDir } = site;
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
  const fresh = [...written].flatMap(([file, updated]) =>
    !updated || updates.some(({ path }) => path === updated) ? file : [],
  );
  const files = await withEarlierUpdates(folder, fresh, bases);
  const updateFiles = files.filter((file) => UPDATE_SUFFIX.test(file));
  const updateBytes = sum(updateFiles, (file) => statSync(join(folder, file)).size) || undefined;
  if (!rule.check) return { files, inputBytes, storedBytes, updateBytes, warnings };

  const { maxError, outputs } = rule.check;
  const fitted = await fittedBy(rule.statistics && resolve(root, rule.statistics));
  const packed = modelAt(join(folder, model.folder ?? `${paths[0]}.tpz`), {});
  const { result } = await (await evidenceFor(model, site)).check(packed, {
    onWarning,
    maxError,
    outputs,
    fitted,
  });
  const error = worstErrorIn(result);
  if (!(error <= rule.check.maxError))
    throw invalid(
      `the relative error is ${error.toPrecision(3)}, which is above ${rule.check.maxError}`,
    );
  return { files, inputBytes, storedBytes, updateBytes, error, warnings };
}

export async function packModel(model: PublicModel, site: Site): Promise<PackedModel> {
  const folder = join(site.cacheDir, await keyOf(model, site));
  if (!existsSync(folder)) {
    mkdirSync(site.cacheDir, { recursive: true });
    const temporary = mkdtempSync(`${folder}-`);
    try {
      writeFileSync(
        join(temporary, SUMMARY),
        JSON.stringify(await compressInto(temporary, model, site)),
      );
      // Another process may have made it meanwhile.
      if (!existsSync(folder)) renameSync(temporary, folder);
    } finally {
      rmSync(temporary, { recursive: true, force: true });
    }
  }
  return { ...JSON.parse(readFileSync(join(folder, SUMMARY), 'utf8')), folder };
}
