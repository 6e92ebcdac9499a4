import { join } from 'node:path';
import { EMPTY } from '../base/bytes.js';
import { invalid, located, truncated } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { idOf } from '../container/change.js';
import { isLaterPart, UPDATE_SUFFIX, withoutTpz } from '../container/open-files.js';
import { StreamReader } from '../container/stream-reader.js';
import { asSource, type Input } from '../io/input.js';
import { filesUnder } from './earlier-output.js';
import { fileInput, pathOf, STANDARD_INPUT, statIfAny } from './file-input.js';
import { type Listing, laterPartsOf, listFiles, packedPathsAt } from './model-paths.js';
import { type Output, type Staging, writeStaged } from './staged-output.js';

export interface DecompressFileOptions extends JobOptions {
  /** Default: true. */
  overwrite?: boolean;
  /** For an update: the path of the .tpz that it was made from; or of a whole one, and of the updates since. */
  base?: string | URL | readonly (string | URL)[];
  /** @internal Gets the id of a lone file. */
  onId?(id: string): void;
}

export interface Restored {
  originalBytes: number;
  storedBytes: number;
  /** False where weights were quantized, so that the result is not the original. */
  lossless: boolean;
}

function packedFiles(inputs: Map<string, Input>, options: JobOptions): Map<string, Input> {
  const packed = new Map<string, Input>();
  for (const [path, input] of inputs) {
    if (path === '' || withoutTpz(path) !== path) packed.set(path, input);
    else if (UPDATE_SUFFIX.test(path))
      continue; // It restores what the whole file beside it does.
    else if (!isLaterPart(path))
      options.onWarning?.({ code: 'SKIPPED', message: `skipped ${path}: it is not a .tpz` });
    else if (!inputs.has(path.replace(/\.\d+$/, '')))
      throw truncated(`${path} is a part of a .tpz whose first part is missing`);
  }
  if (packed.size === 0) throw invalid('the folder has no .tpz files');
  return packed;
}

const basePathsOf = ({ base = [] }: DecompressFileOptions) =>
  [base].flat().map((path) => pathOf('base', path));

/** Each original goes to `output` under its path without `.tpz`. */
export async function restoreInto(
  output: Output,
  inputs: Map<string, Input>,
  options: DecompressFileOptions,
): Promise<Restored> {
  const packed = packedFiles(inputs, options);
  const bases = basePathsOf(options);
  const baseFor = (path: string) =>
    bases.length > 0 ? bases.map((base) => asSource(fileInput(join(base, path)))) : undefined;
  const all = { originalBytes: 0, storedBytes: 0, lossless: true };
  const onProgress: JobOptions['onProgress'] = ({ done, total }) =>
    options.onProgress?.({
      done: all.storedBytes + done,
      total: packed.size === 1 ? total : undefined,
    });
  for (const [path, input] of packed) {
    try {
      const reader = await StreamReader.open(input, {
        ...options,
        onProgress,
        base: baseFor(path),
      });
      const checks: bigint[] = [];
      for await (const { bytes, check } of reader.restore()) {
        checks.push(check);
        await output.write(withoutTpz(path), bytes);
        all.originalBytes += bytes.length;
      }
      await output.write(withoutTpz(path), EMPTY); // An empty original has no frame.
      all.storedBytes += reader.storedBytes;
      all.lossless &&= reader.header.lossless;
      if (path === '') options.onId?.(idOf(checks));
    } catch (error) {
      throw located(path, error);
    }
  }
  return all;
}

export function restoreListing(
  { inputs, paths }: Listing,
  target: string,
  options: DecompressFileOptions,
): Promise<Restored> {
  const outputOf = (path: string) => (path ? join(target, path) : target);
  const origins = new Map<string, string | undefined>();
  for (const path of packedFiles(inputs, {}).keys()) {
    const output = outputOf(withoutTpz(path));
    if (origins.has(output))
      throw invalid(
        `${origins.get(output)} and ${paths.get(path)} would both restore to ${output}`,
      );
    origins.set(output, paths.get(path));
  }
  const lone = paths.get('');
  const isFolder = !inputs.has('');
  const staging: Staging = {
    ...options,
    inputs: [
      ...(paths.size === 0 ? [STANDARD_INPUT] : paths.values()),
      ...(lone ? laterPartsOf(lone) : []),
      ...basePathsOf(options).flatMap(packedPathsAt),
    ],
    outputs: [...origins.keys()],
    outputFolder: isFolder ? target : undefined,
    overwrite: options.overwrite ?? true,
    originOf: (path) => origins.get(path),
    // Nothing marks a restored file as ours.
    findStale: () => ({ removable: [], others: isRerun() ? filesUnder(target) : [] }),
  };
  const isRerun = () => isFolder && staging.outputs.some(statIfAny);
  return writeStaged(staging, (staged) =>
    restoreInto({ write: (path, bytes) => staged.write(outputOf(path), bytes) }, inputs, options),
  );
}

/** Restores a .tpz to a file, or a folder of them to a folder. */
export async function decompressFile(
  input: string | URL,
  output: string | URL,
  options: DecompressFileOptions = {},
): Promise<Restored> {
  checkJobOptions(options, ['overwrite', 'base']);
  return restoreListing(
    listFiles(pathOf('input', input), options),
    pathOf('output', output),
    options,
  );
}
