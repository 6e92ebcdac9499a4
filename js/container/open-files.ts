// Opens a model for reading, whether its files are plain or .tpz.

import { located } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { init } from '../engine/init.js';
import type { Input } from '../io/input.js';
import { readExpected, sizeOf } from '../io/reader.js';
import { inputsOf, type ModelInput, startOverIfPossible } from '../model/inputs.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { folderOf } from '../model/paths.js';
import { type OpenFile, readModel } from '../model/read-model.js';
import { isTpz } from './records.js';
import { openSeekable, SeekableTpz } from './seekable-tpz.js';

const TPZ_SUFFIX = /([^/])\.tpz$/i;

export const isLaterPart = (path: string) => /\.tpz\.\d+$/i.test(path);
/** The name of an update, or of one of its parts. */
export const UPDATE_SUFFIX = /(?<=\.tpz)\.from-[\da-f]{16}(\.\d+)?$/i;
export const withoutTpz = (path: string) => path.replace(TPZ_SUFFIX, '$1');

interface OpenOptions extends JobOptions {
  /** Set where a file that another one names need not be there. */
  mayLackFiles?: boolean;
}

export async function openFiles(model: ModelInput, options: OpenOptions): Promise<ModelFile[]> {
  options.signal?.throwIfAborted();
  const inputs = inputsOf(model);
  return startOverIfPossible(inputs, () => openInputs(inputs, options));
}

async function openInputs(inputs: Map<string, Input>, options: OpenOptions): Promise<ModelFile[]> {
  await init();
  const opened = new Map<OpenFile, Input>();

  async function open(path: string, input: Input): Promise<OpenFile> {
    const file: OpenFile = {
      path,
      name: input.place.name,
      source: await openSeekable(input, options),
    };
    opened.set(file, input);
    try {
      const isPacked = isTpz(await readExpected(file.source, 0, 4));
      await sizeOf(file.source);
      if (!isPacked) return file;
      const tpz = await SeekableTpz.at(input, options, file.source);
      return Object.assign(file, {
        path: withoutTpz(path),
        source: tpz,
        packed: tpz.packed,
        catalog: tpz.catalog,
      });
    } catch (error) {
      throw located(path, error);
    }
  }

  async function find(path: string, from: OpenFile): Promise<OpenFile | undefined> {
    const relative = path.slice(folderOf(from.path).length);
    const input = opened.get(from)?.place.beside?.(from.packed ? `${relative}.tpz` : relative);
    return input && open(from.packed ? `${path}.tpz` : path, input);
  }

  try {
    for (const [path, input] of inputs)
      if (!isLaterPart(path) && !UPDATE_SUFFIX.test(path)) await open(path, input);
    const files = await readModel([...opened.keys()], {
      find,
      report({ warning, error }) {
        if (!options.mayLackFiles || warning !== 'MISSING_FILE') throw error;
      },
    });
    return files.map((file) => {
      const { source, regions, outcomes } = file;
      if (!(source instanceof SeekableTpz) || outcomes) return file;
      const estimated = regions.map(({ offset, length }) => ({
        storedBytes: source.estimateStored(offset, length),
      }));
      return { ...file, outcomes: estimated };
    });
  } catch (error) {
    await closeFiles(opened.keys());
    throw error;
  }
}
