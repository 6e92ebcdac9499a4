// Reads a file of statistics, as docs/statistics.md lays it out, and matches it with a model.

import { textOf } from '../../base/bytes.js';
import { groupBy } from '../../base/collections.js';
import { invalid, located } from '../../base/errors.js';
import type { JobOptions, Source } from '../../base/options.js';
import { openFiles } from '../../container/open-files.js';
import { fromLowerHalf } from '../../engine/statistics.js';
import { parseObject } from '../../formats/json.js';
import type { Input } from '../../io/input.js';
import { closeFiles, type ModelFile } from '../../model/model-file.js';
import { readStored, readTensor } from '../../model/read-tensor.js';
import { type ModelTensor, tensorsOf } from '../../model/tensors.js';
import { pathAs } from '../../model/variants.js';
import { sameShape, shapeText, sizeOfShape } from '../../tensor/shape.js';
import { floatsOf } from '../../tensor/tensor.js';
import { areRelated } from '../base/likeness.js';
import { comparablesOf } from '../base/values.js';
import type { Ranges } from './ranges.js';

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
  /** Set for a tensor that would stay exact, but whose errors the samples showed to be harmless. */
  mayQuantize?: boolean;
}

export interface Statistics {
  /** Throws if they are those of another model. */
  of(tensors: readonly ModelTensor[]): Promise<Map<ModelTensor, WeightStatistics>>;
  /** The hashes of the samples that they were fitted to, where that is recorded. */
  fitted?(): Promise<Set<number>>;
  /** By the fingerprint of a graph. */
  ranges?(): Promise<Record<string, Ranges | undefined>>;
  close?(): Promise<void>;
}

// A matrix for more inputs than these takes over 256 MB.
export const MOST_CORRELATED_INPUTS = 8192;

/** The arrays that are about no weight. */
export const [FITTED, RANGES] = ['.fitted', '.ranges'];
/** So many of a weight's first values tell it from a namesake in another graph. */
export const VALUES_IN_SAMPLE = 32;

const KEYS = [
  'shape',
  'sample',
  'output_axis',
  'covariance',
  'covariance_half',
  'count',
  'held_out',
  'inputs_of',
  'sensitivity',
  'lookups',
  'peak', // Files of format version 3 have it. The ranges take its place.
  'may_quantize',
];
const SIGNED_KEYS = ['sample', 'covariance', 'covariance_half', 'held_out'];
const KEYS_OF_INPUTS = ['covariance', 'covariance_half', 'count', 'held_out'];

/** A weight's arrays, by key. */
type Arrays = Map<string, ModelTensor>;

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
  byKey: Arrays,
): Promise<WeightStatistics> {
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
    const needsAxis = ['covariance', 'covariance_half', 'held_out', 'lookups'].some((key) =>
      byKey.has(key),
    );
    if (needsAxis) throw invalid(`statistics: "${name}.output_axis" is missing`);
    return {
      sensitivity: await read('sensitivity', [], [1]),
      mayQuantize: byKey.has('may_quantize'),
    };
  }
  if (outputAxis !== 0 && outputAxis !== shape.length - 1)
    throw invalid(`statistics: "${name}.output_axis" must be the first axis or the last`);
  const outputs = shape[outputAxis];
  const inputs = sizeOfShape(shape) / outputs;
  const covariance = find('covariance', [inputs, inputs], [inputs]);
  const half = find('covariance_half', [(inputs * (inputs + 1)) / 2]);
  if ((half || covariance?.entry.shape.length === 2) && inputs > MOST_CORRELATED_INPUTS)
    throw invalid(
      `statistics: "${name}" has over 8,192 inputs, so give only its covariance's diagonal`,
    );
  return {
    outputAxis,
    covariance: half
      ? async () => fromLowerHalf(await checkedValues(half), inputs)
      : covariance && (() => checkedValues(covariance)),
    count: (await read('count', [], [1]))?.[0],
    heldOut: await read('held_out', [null, inputs]),
    sensitivity: await read('sensitivity', [], [1], [outputs]),
    lookups: await read('lookups', [outputs]),
    mayQuantize: byKey.has('may_quantize'),
  };
}

/** Layers that get the same inputs have them stored once. */
async function arraysByWeight(all: ModelTensor[]): Promise<Map<string, Arrays>> {
  const arrays = all.filter(({ name }) => name !== FITTED && name !== RANGES);
  const stray = arrays.find(({ name }) => !KEYS.includes(splitName(name).key));
  if (stray || all.length === 0)
    throw invalid(
      `statistics must be what calibrate wrote, and this file has ${stray ? `"${stray.name}"` : 'no arrays'}`,
    );
  const byWeight = new Map<string, Arrays>();
  for (const [name, its] of groupBy(arrays, (array) => splitName(array.name).weight))
    byWeight.set(name, new Map(its.map((array) => [splitName(array.name).key, array])));
  for (const [name, byKey] of byWeight) {
    const pointer = byKey.get('inputs_of');
    if (!pointer) continue;
    const owner = byWeight.get(textOf(await readStored(pointer)));
    if (!owner) throw invalid(`statistics: "${name}.inputs_of" names no weight`);
    for (const [key, array] of owner) if (KEYS_OF_INPUTS.includes(key)) byKey.set(key, array);
  }
  return byWeight;
}

/** Undefined for values that are not plain numbers. */
export async function sampleOf({ regions: [{ file, region }] }: ModelTensor) {
  return comparablesOf([region], file.source)[0].read(0, VALUES_IN_SAMPLE);
}

/**
 * Statistics of one graph may meet a folder with several that use the same names. They are for the
 * namesakes whose values are like the recorded ones, or else for the files that have most of the names.
 */
async function ownersAmong(
  namesakes: ModelTensor[],
  arrays: Arrays,
  namesIn: (file: ModelFile) => number,
) {
  if (namesakes.length === 1) return namesakes;
  const recorded = arrays.get('sample');
  if (!recorded) {
    const most = Math.max(...namesakes.map(({ regions }) => namesIn(regions[0].file)));
    return namesakes.filter(({ regions }) => namesIn(regions[0].file) === most);
  }
  const values = await checkedValues(recorded);
  const owners: ModelTensor[] = [];
  for (const tensor of namesakes) {
    const own = await sampleOf(tensor);
    if (own && areRelated(own, values)) owners.push(tensor);
  }
  return owners;
}

const withGraphAsFile = (name: string) =>
  name.replace(/^[^:]*\.onnx[._]data(_\d+)?(?=:)/, (file) =>
    pathAs(file, 'fp32').replace(/[._]data(_\d+)?$/, ''),
  );

async function statisticsByTensor(
  arrays: ModelTensor[],
  tensors: readonly ModelTensor[],
  onWarning: JobOptions['onWarning'],
) {
  const byWeight = await arraysByWeight(arrays);
  const byName = new Map(tensors.map((tensor) => [tensor.name, tensor]));
  const named = tensors.filter(({ entry }) => byWeight.has(entry.name));
  // Among other files, a name may have gained its file's path.
  const [byOwnName, byFile] = [
    groupBy(named, ({ entry }) => entry.name),
    groupBy(named, ({ regions }) => regions[0].file),
  ];
  const found = new Map<ModelTensor, WeightStatistics>();
  // A job may rename a graph's external data, which is part of the name of a tensor in it.
  const byGraph = new Map(tensors.map((tensor) => [withGraphAsFile(tensor.name), tensor]));
  let unclear: ModelTensor[] | undefined;
  for (const [name, its] of byWeight) {
    const exact =
      byName.get(name) ??
      byGraph.get(withGraphAsFile(name)) ??
      (name.includes('.onnx:')
        ? tensors.find((tensor) => tensor.name.endsWith(`/${name}`))
        : undefined);
    const owners = exact
      ? [exact]
      : await ownersAmong(byOwnName.get(name) ?? [], its, (file) => byFile.get(file)?.length ?? 0);
    if (owners.length === 0)
      throw invalid(
        `the statistics are for another model: this one has no tensor "${name}" like theirs`,
      );
    if (owners.length > 1 && !its.has('sample')) unclear ??= owners;
    for (const owner of owners) found.set(owner, await statisticsOf(owner, its));
  }
  if (unclear)
    onWarning?.({
      code: 'STATISTICS_SHARED',
      message: `the statistics do not say whether they are for ${unclear.map(({ name }) => `"${name}"`).join(' or ')}, so each gets them: calibrate again`,
    });
  return found;
}

export async function openStatistics(
  source: Source | Input,
  options: JobOptions,
): Promise<Required<Statistics>> {
  const files = await openFiles(source, options).catch((error) =>
    Promise.reject(located('statistics', error)),
  );
  const arrays = tensorsOf(files);
  return {
    of: (tensors) => statisticsByTensor(arrays, tensors, options.onWarning),
    async fitted() {
      const hashes = arrays.find(({ name }) => name === FITTED);
      return new Set(hashes && Array.from((await readTensor(hashes)).data as Float64Array));
    },
    async ranges() {
      const json = arrays.find(({ name }) => name === RANGES);
      return json ? (parseObject(await readStored(json), RANGES) as Record<string, Ranges>) : {};
    },
    close: () => closeFiles(files),
  };
}
