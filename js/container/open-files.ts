// Opens a model for reading, whether its files are plain or .tpz.

import { located } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { init } from '../engine/init.js';
import type { Input } from '../io/input.js';
import { openByRange } from '../io/range-source.js';
import { type ByteSource, readExpected, sizeOf } from '../io/reader.js';
import { inputsOf, type ModelInput, startOverIfPossible } from '../model/inputs.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { folderOf } from '../model/paths.js';
import { type OpenFile, readModel } from '../model/read-model.js';
import { isTpz } from './records.js';
import { SeekableTpz } from './seekable-tpz.js';

const TPZ_SUFFIX = /([^/])\.tpz$/i;

export const isLaterPart = (path: string) => /\.tpz\.\d+$/i.test(path);
export const withoutTpz = (path: string) => path.replace(TPZ_SUFFIX, '$1');

async function openSeekable(input: Input, options: JobOptions): Promise<ByteSource> {
  const { url } = input.place;
  return url && /^https?:$/.test(url.protocol)
    ? openByRange(url, options, input.place.isServerKnown)
    : (await input.open(options)).source;
}

export async function openFiles(model: ModelInput, options: JobOptions): Promise<ModelFile[]> {
  checkJobOptions(options);
  options.signal?.throwIfAborted();
  const inputs = inputsOf(model);
  return startOverIfPossible(inputs, () => openInputs(inputs, options));
}

async function openInputs(inputs: Map<string, Input>, options: JobOptions): Promise<ModelFile[]> {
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
      const tpz = await SeekableTpz.open(
        input,
        file.source,
        (part) => openSeekable(part, options),
        options,
      );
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
    for (const [path, input] of inputs) if (!isLaterPart(path)) await open(path, input);
    const files = await readModel([...opened.keys()], {
      find,
      report({ error }) {
        throw error;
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
