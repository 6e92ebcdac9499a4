// Compresses one model into a cache, under a name made of its content, its rule and our version.

import { createHash } from 'node:crypto';
import {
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
import { join, posix, resolve } from 'node:path';
import { sum } from '../../base/bytes.js';
import { invalid } from '../../base/errors.js';
import type { JobOptions } from '../../base/options.js';
import { UPDATE_SUFFIX } from '../../container/open-files.js';
import { asSource } from '../../io/input.js';
import { checkModels } from '../../job/check.js';
import { Evidence, fittedBy } from '../../job/evidence.js';
import type { Sampling } from '../../job/types.js';
import { pathAs, VARIANTS, type Variant } from '../../model/variants.js';
import { runOnDisk } from '../../node/disk-job.js';
import { fileInput } from '../../node/file-input.js';
import { graphsOf, modelOnDisk } from '../../node/model-on-disk.js';
import { filesIn, identifyPacked, listFiles, modelAt } from '../../node/model-paths.js';
import { packageVersion } from '../../node/version.js';
import { figuresOf } from '../../report/figures.js';
import { worstErrorIn } from '../../tuning/judge/judge.js';
import { earlierFilesOf, earlierPathOf, releasedWith } from './earlier-build.js';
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
  /** With samples: the command's last sentence. */
  summary?: string;
  warnings: string[];
}

const SUMMARY = 'summary.json';

/** Under the public folder, what the command would be given: a lone file, or a folder and some of its files. */
function inputOf({ rule, paths, folder }: PublicModel): {
  path: string;
  output: string;
  only?: string[];
} {
  if (folder === undefined && paths.length === 1)
    return { path: paths[0], output: `${paths[0]}.tpz` };
  const path = folder ?? posix.dirname(paths[0]);
  return {
    path,
    output: path,
    only: rule.task ? undefined : paths.map((file) => posix.relative(path, file)),
  };
}

const isDtype = (match?: string) => VARIANTS.includes(match as Variant);

/** All files that the result depends on. */
export function filesBehind(model: PublicModel, { root, publicDir }: Site): string[] {
  const { statistics, samples, match, check } = model.rule;
  const named = [statistics, samples, check?.samples, isDtype(match) ? undefined : match].flatMap(
    (path) => (path ? [...listFiles(resolve(root, path), {}).paths.values()] : []),
  );
  const own = model.paths.map((path) => join(publicDir, path));
  const graphs = isDtype(match) ? own.filter((path) => path.endsWith('.onnx')) : [];
  const rivals = graphs.map((path) => pathAs(path, match as Variant)).filter(existsSync);
  return [...own, ...rivals, ...named, ...earlierFilesOf(model, root)];
}

async function withSamples(model: PublicModel, { root, publicDir }: Site, path: string) {
  const { path: input, only } = inputOf(model);
  const selection = { only, task: model.rule.task, samples: resolve(root, path) };
  const onDisk = await modelOnDisk(join(publicDir, input), selection, {});
  return { graphs: await graphsOf(onDisk, {}), sampling: onDisk.sampling as Sampling };
}

async function keyOf(model: PublicModel, site: Site): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([packageVersion(), model]));
  for (const file of filesBehind(model, site))
    for await (const chunk of createReadStream(file)) hash.update(chunk);
  // A module may read its samples from anywhere, so what it feeds counts.
  for (const path of [model.rule.samples, model.rule.check?.samples]) {
    if (!path || !/\.m?js$/i.test(path)) continue;
    const { graphs, sampling } = await withSamples(model, site, path);
    hash.update(await (await Evidence.record(graphs, sampling, {})).key());
  }
  return hash.digest('hex').slice(0, 32);
}

/** A file that has not changed since the base ships as it did then, with the updates that lead to it. */
async function restoreEarlierUpdates(output: string, earlier: string | undefined): Promise<void> {
  if (!earlier || !existsSync(earlier)) return;
  if ((await identifyPacked(output)).id !== (await identifyPacked(earlier)).id) return;
  for (const file of releasedWith(output)) rmSync(file);
  for (const file of releasedWith(earlier)) copyFileSync(file, output + file.slice(earlier.length));
}

/** Returns the result's error, or throws if it is too large. */
async function passGate(packed: string, model: PublicModel, site: Site, options: JobOptions) {
  const { check, statistics } = model.rule;
  if (!check) return undefined;
  const { samples, maxError, outputs } = check;
  const fitted = await fittedBy(
    statistics && asSource(fileInput(resolve(site.root, statistics))),
    {},
  );
  const { graphs, sampling } = await withSamples(model, site, samples);
  const candidate = { name: 'the result', model: modelAt(packed, {}) };
  const [{ verdict }] = await checkModels(graphs, [candidate], sampling, {
    ...options,
    maxError,
    outputs,
    fitted,
  });
  const error = worstErrorIn(verdict.result);
  if (error <= maxError) return error;
  throw invalid(`the relative error is ${error.toPrecision(3)}, which is above ${maxError}`);
}

async function compressInto(
  folder: string,
  model: PublicModel,
  site: Site,
): Promise<Omit<PackedModel, 'folder'>> {
  const { root, publicDir } = site;
  const { rule } = model;
  const { path, output, only } = inputOf(model);
  const warnings: string[] = [];
  const onWarning: JobOptions['onWarning'] = ({ message }) => warnings.push(message);
  const hasBase = earlierFilesOf(model, root).length > 0;
  if (rule.base && !hasBase)
    warnings.push(`there is no earlier version in ${rule.base}, so there is no update`);
  const inRoot = (file?: string) => file && resolve(root, file);
  const { info, verdict, outputs } = await runOnDisk(join(publicDir, path), join(folder, output), {
    ...rule,
    only,
    onWarning,
    samples: inRoot(rule.samples),
    statistics: inRoot(rule.statistics),
    match: isDtype(rule.match) ? rule.match : inRoot(rule.match),
    base: hasBase ? earlierPathOf(rule, root, output) : undefined,
  });
  for (const file of outputs.values())
    await restoreEarlierUpdates(file, earlierPathOf(rule, root, file.slice(folder.length + 1)));
  const files = [...filesIn(folder, '', [], {})];
  const updateFiles = files.filter((file) => UPDATE_SUFFIX.test(file));
  return {
    files,
    inputBytes: info.inputBytes ?? info.originalBytes,
    storedBytes: info.storedBytes,
    updateBytes: sum(updateFiles, (file) => statSync(join(folder, file)).size) || undefined,
    error: await passGate(join(folder, output), model, site, { onWarning }),
    summary: verdict && figuresOf(verdict, info).summary,
    warnings,
  };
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
