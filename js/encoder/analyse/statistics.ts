// Reads a file of statistics, as docs/statistics.md lays it out, and matches it with a model.
import { groupBy } from '../../base/collections.js';
import { invalid, located } from '../../base/errors.js';
import type { JobOptions, Source } from '../../base/options.js';
import { openFiles } from '../../container/open-files.js';
import type { Input } from '../../io/input.js';
import { closeFiles, type ModelFile } from '../../model/model-file.js';
import { readTensor } from '../../model/read-tensor.js';
import { type ModelTensor, tensorsOf } from '../../model/tensors.js';
import { sameShape, shapeText, sizeOfShape } from '../../tensor/shape.js';
import { floatsOf } from '../../tensor/tensor.js';

export interface WeightStatistics {
  /** The first axis or the last. Absent where the weight is no plain matrix or kernel. */
  outputAxis?: number;
  /** A matrix, or only its diagonal. It is large, and so read when it is needed. */
  covariance?(): Promise<Float32Array>;
  /** The rows of inputs behind it. */
  count?: number;
  heldOut?: Float32Array;
  /** For each output, or one for all. */
  sensitivity?: Float32Array;
  lookups?: Float32Array;
}

export interface Statistics {
  /** Throws if they are those of another model. */
  of(tensors: readonly ModelTensor[]): Promise<Map<ModelTensor, WeightStatistics>>;
  close?(): Promise<void>;
}

// A matrix for more inputs than these takes over 256 MB.
export const MOST_CORRELATED_INPUTS = 8192;

const KEYS = ['shape', 'output_axis', 'covariance', 'count', 'held_out', 'sensitivity', 'lookups'];
const SIGNED_KEYS = ['covariance', 'held_out'];

const splitName = (name: string) => {
  const dot = name.lastIndexOf('.');
  return { weight: name.slice(0, Math.max(0, dot)), key: name.slice(dot + 1) };
};

async function checkedValues(array: ModelTensor): Promise<Float32Array> {
  const values = floatsOf(await readTensor(array));
  const least = SIGNED_KEYS.includes(splitName(array.name).key) ? -Infinity : 0;
  for (let i = 0; i < values.length; i++)
    if (!(Number.isFinite(values[i]) && values[i] >= least))
      throw invalid(`statistics: "${array.name}" holds ${values[i]}`);
  return values;
}

async function statisticsOf(
  { name, entry: { shape } }: ModelTensor,
  arrays: ModelTensor[],
): Promise<WeightStatistics> {
  const byKey = new Map(arrays.map((array) => [splitName(array.name).key, array]));
  /** `null` in a shape is any size. */
  function find(key: string, ...shapes: (number | null)[][]): ModelTensor | undefined {
    const array = byKey.get(key);
    const fits = (wanted: (number | null)[]) =>
      wanted.length === array?.entry.shape.length &&
      wanted.every((size, i) => size === null || size === array.entry.shape[i]);
    if (!array || shapes.some(fits)) return array;
    throw invalid(
      `the statistics are for another model: "${array.name}" has shape ${shapeText(array.entry.shape)}, which does not suit a weight of shape ${shapeText(shape)}`,
    );
  }
  const read = async (...wanted: Parameters<typeof find>) => {
    const array = find(...wanted);
    return array && checkedValues(array);
  };

  const claimed = await read('shape', [null]);
  if (!claimed) throw invalid(`statistics: "${name}.shape" is missing`);
  if (!sameShape([...claimed], shape))
    throw invalid(
      `the statistics are for another model: "${name}" has shape ${shapeText([...claimed])} there, and ${shapeText(shape)} here`,
    );
  const [outputAxis] = (await read('output_axis', [], [1])) ?? [];
  if (outputAxis === undefined) {
    const needsAxis = ['covariance', 'held_out', 'lookups'].some((key) => byKey.has(key));
    if (needsAxis) throw invalid(`statistics: "${name}.output_axis" is missing`);
    return { sensitivity: await read('sensitivity', [], [1]) };
  }
  if (outputAxis !== 0 && outputAxis !== shape.length - 1)
    throw invalid(`statistics: "${name}.output_axis" must be the first axis or the last`);
  const outputs = shape[outputAxis];
  const inputs = sizeOfShape(shape) / outputs;
  const covariance = find('covariance', [inputs, inputs], [inputs]);
  if (covariance?.entry.shape.length === 2 && inputs > MOST_CORRELATED_INPUTS)
    throw invalid(
      `statistics: "${name}" has over 8,192 inputs, so give only its covariance's diagonal`,
    );
  return {
    outputAxis,
    covariance: covariance && (() => checkedValues(covariance)),
    count: (await read('count', [], [1]))?.[0],
    heldOut: await read('held_out', [null, inputs]),
    sensitivity: await read('sensitivity', [], [1], [outputs]),
    lookups: await read('lookups', [outputs]),
  };
}

export async function openStatistics(
  source: Source | Input,
  options: JobOptions,
): Promise<Statistics> {
  let files: ModelFile[];
  try {
    files = await openFiles(source, options);
  } catch (error) {
    throw located('statistics', error);
  }
  return {
    async of(tensors) {
      const arrays = tensorsOf(files);
      const stray = arrays.find(({ name }) => !KEYS.includes(splitName(name).key));
      if (stray || arrays.length === 0)
        throw invalid(
          `statistics must be what calibrate wrote, and this file has ${stray ? `"${stray.name}"` : 'no arrays'}`,
        );
      const byOwnName = groupBy(tensors, ({ entry }) => entry.name);
      const byName = new Map(tensors.map((tensor) => [tensor.name, tensor]));
      const found = new Map<ModelTensor, WeightStatistics>();
      for (const [name, its] of groupBy(arrays, (array) => splitName(array.name).weight)) {
        // Among other files, a name may have gained its file's path.
        const named = byName.get(name);
        const weights = named ? [named] : byOwnName.get(name);
        if (!weights)
          throw invalid(`the statistics are for another model: this one has no tensor "${name}"`);
        for (const weight of weights) found.set(weight, await statisticsOf(weight, its));
      }
      return found;
    },
    close: () => closeFiles(files),
  };
}
