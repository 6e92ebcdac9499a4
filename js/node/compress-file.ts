import { basename, dirname, join } from 'node:path';
import { checkInteger, invalid } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { encodeModel } from '../encoder/encode-model.js';
import { COMPRESS_OPTIONS, type CompressOptions } from '../encoder/options.js';
import { drain, START_OVER } from '../encoder/passes.js';
import { read } from '../encoder/read/read.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { asSource, type Input } from '../io/input.js';
import type { ModelInfo } from '../model/describe.js';
import { closeFiles } from '../model/model-file.js';
import { filesUnder, isOurs, partsBeside } from './earlier-output.js';
import { fileInput, pathIfAny, pathOf, statIfAny } from './file-input.js';
import { listFiles, modelAt, modelsBeside, packedPathsAt } from './model-paths.js';
import { isWrittenInPlace, type Staging, writeStaged } from './staged-output.js';

export interface CompressFileOptions extends Omit<CompressOptions, 'base' | 'whole'> {
  /** The .tpz that clients hold, or the folder of them: its path, or a source. Each `x.tpz` then gets an `x.tpz.from-ID`. */
  base?: CompressOptions['base'];
  /** Default: true. */
  overwrite?: boolean;
  /** Writes parts of at most this many bytes: `x.tpz`, `x.tpz.1`, and so on. */
  split?: number;
  /** @internal Further files that the job has read, by path or descriptor. */
  alsoRead?: (string | number)[];
  /** @internal In place of all of a folder's files. */
  shipment?: { inputs: Map<string, unknown>; renamed(path: string): string };
}

/** A folder may hold other models' files, so they count as stale only if this run replaces some. */
function staleIn(folder: string, outputs: string[]) {
  const ours = filesUnder(folder).filter(isOurs);
  return outputs.some((output) => statIfAny(output) && isOurs(output))
    ? { removable: ours, others: [] }
    : { removable: [], others: ours };
}

/** The external data of a lone ONNX graph, by the paths that the graph names. */
export async function externalDataOf(
  path: string,
  { signal }: JobOptions,
): Promise<Map<string, string>> {
  if (!/\.onnx$/i.test(path) || !statIfAny(path)?.isFile()) return new Map();
  const files = await read(new Map([['', fileInput(path)]]), { signal });
  await closeFiles(files);
  const named = files[0].refersTo.map((name) => [name, join(dirname(path), name)] as const);
  return new Map(named.filter(([, file]) => statIfAny(file)?.isFile()));
}

/** Compresses a file to a file, or a folder to a folder with one .tpz for each file. */
export async function compressFile(
  input: string | URL,
  output: string | URL,
  options: CompressFileOptions = {},
): Promise<ModelInfo> {
  checkJobOptions(options, [...COMPRESS_OPTIONS, 'overwrite', 'split', 'alsoRead', 'shipment']);
  const { overwrite = true, split, alsoRead = [], shipment } = options;
  const [from, target] = [pathOf('input', input), pathOf('output', output)];
  if (split !== undefined) checkInteger('split', split, SMALLEST_PART);
  const basePath = pathIfAny(options.base);
  if (options.base !== undefined && isWrittenInPlace(target) && !statIfAny(target)?.isDirectory())
    throw invalid(`base needs an output file, and ${target} is none`);
  const listing = listFiles(from, options);
  const lone = listing.inputs.get('');
  if (split && lone && isWrittenInPlace(target))
    throw invalid(`split needs an output file, and ${target} is none`);
  const beside = lone ? modelsBeside(from) : [];
  const context = new Map(beside.map((path) => [basename(path), fileInput(path)]));
  // A budget is for the weights, so their files come along, each to a .tpz beside the output.
  const isLossy = (options.bits ?? options.targetBytes ?? options.plan) !== undefined;
  const companions =
    lone && isLossy && !isWrittenInPlace(target)
      ? await externalDataOf(from, options)
      : new Map<string, string>();
  // A model beside it knows the file by name.
  const inputs =
    lone && context.size > 0
      ? new Map([[basename(from), lone]])
      : new Map((shipment?.inputs as Map<string, Input>) ?? listing.inputs);
  for (const [path, file] of companions) inputs.set(path, fileInput(file));
  const origins = new Map<string, string | undefined>();
  const outputOf = (path: string, part = 0, from?: string) => {
    const folder = !lone ? target : companions.has(path) ? dirname(target) : undefined;
    const name =
      (folder ? join(folder, `${shipment?.renamed(path) ?? path}.tpz`) : target) +
      (from ? `.from-${from}` : '') +
      (part ? `.${part}` : '');
    origins.set(name, companions.get(path) ?? listing.paths.get(lone ? '' : path));
    return name;
  };
  const outputs = [...inputs.keys()].map((path) => outputOf(path));
  const staging: Staging = {
    ...options,
    inputs: [
      ...listing.paths.values(),
      ...beside,
      ...companions.values(),
      ...(basePath ? packedPathsAt(basePath) : []),
      ...alsoRead,
    ],
    outputs,
    outputFolder: lone ? undefined : target,
    overwrite,
    originOf: (path) => origins.get(path),
    findStale: () =>
      lone ? { removable: partsBeside(target), others: [] } : staleIn(target, outputs),
  };
  const canStartOver = !outputs.some(isWrittenInPlace);
  const base = basePath ? modelAt(basePath, {}) : options.base;
  const statisticsPath = pathIfAny(options.statistics);
  const statistics = statisticsPath ? asSource(fileInput(statisticsPath)) : options.statistics;
  const job = {
    ...options,
    context,
    canStartOver,
    statistics,
    base: base as CompressOptions['base'],
    renamed: shipment?.renamed,
  };
  return writeStaged(staging, async (staged) => {
    const updateFiles = new Map<string, string>();
    const info = await drain(encodeModel(inputs, job), (chunk) => {
      if (chunk === START_OVER) return staged.discard();
      const name = outputOf(chunk.path, chunk.part, chunk.from);
      if (chunk.from) updateFiles.set(name, chunk.path);
      return staged.write(name, chunk.bytes, chunk.from ? 1 : 0);
    });
    const paying = new Set(info.updates?.map(({ path }) => path));
    await staged.drop(
      new Set([...updateFiles].flatMap(([name, path]) => (paying.has(path) ? [] : name))),
    );
    return info;
  });
}
