import { join } from 'node:path';
import { EMPTY } from '../base/bytes.js';
import { invalid, located } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { idOf } from '../container/change.js';
import { withoutTpz } from '../container/open-files.js';
import { StreamReader } from '../container/stream-reader.js';
import { asSource } from '../io/input.js';
import { fileInput, pathOf, STANDARD_INPUT } from './file-input.js';
import { type Listing, laterPartsOf, listFiles, packedPathsAt } from './model-paths.js';
import { type PackedFile, packedFilesIn } from './packed-files.js';
import { type Output, type Staging, writeStaged } from './staged-output.js';

export interface DecompressFileOptions extends JobOptions {
  /** Default: true. */
  overwrite?: boolean;
  /** For an update: the path of the .tpz that it was made from; or of a whole one, and of the updates since. For a folder, such folders. */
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

const basePathsOf = ({ base = [] }: DecompressFileOptions) =>
  [base].flat().map((path) => pathOf('base', path));

async function restoreAll(
  output: Output,
  packed: Map<string, PackedFile>,
  options: DecompressFileOptions,
): Promise<Restored> {
  const all = { originalBytes: 0, storedBytes: 0, lossless: true };
  const onProgress: JobOptions['onProgress'] = ({ done, total }) =>
    options.onProgress?.({
      done: all.storedBytes + done,
      total: packed.size === 1 ? total : undefined,
    });
  for (const [path, { input, bases }] of packed) {
    try {
      const base = bases.length > 0 ? bases.map((file) => asSource(fileInput(file))) : undefined;
      const reader = await StreamReader.open(input, { ...options, onProgress, base });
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

/** Each original goes to `output` under its path without `.tpz`. */
export const restoreInto = async (
  output: Output,
  listing: Listing,
  options: DecompressFileOptions,
) => restoreAll(output, await packedFilesIn(listing, basePathsOf(options), options), options);

export async function restoreListing(
  listing: Listing,
  target: string,
  options: DecompressFileOptions,
): Promise<Restored> {
  const { inputs, paths } = listing;
  const packed = await packedFilesIn(listing, basePathsOf(options), options);
  const outputOf = (path: string) => (path ? join(target, path) : target);
  const origins = new Map<string, string | undefined>();
  for (const [path, { origin }] of packed) {
    const output = outputOf(withoutTpz(path));
    if (origins.has(output))
      throw invalid(`${origins.get(output)} and ${origin} would both restore to ${output}`);
    origins.set(output, origin);
  }
  const lone = paths.get('');
  const staging: Staging = {
    ...options,
    inputs: [
      ...(paths.size === 0 ? [STANDARD_INPUT] : paths.values()),
      ...(lone ? laterPartsOf(lone) : []),
      ...basePathsOf(options).flatMap(packedPathsAt),
    ],
    outputs: [...origins.keys()],
    outputFolder: inputs.has('') ? undefined : target,
    overwrite: options.overwrite ?? true,
    originOf: (path) => origins.get(path),
  };
  return writeStaged(staging, (staged) =>
    restoreAll({ write: (path, bytes) => staged.write(outputOf(path), bytes) }, packed, options),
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
