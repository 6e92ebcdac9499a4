import { sum } from '../base/bytes.js';
import type { FormatName } from '../formats/format.js';
import { sizeOfShape } from '../tensor/shape.js';
import type { ModelFile } from './model-file.js';
import { areInBlocks, type ScaleFinder, scaleFinder } from './scales.js';
import { type ModelTensor, tensorsOf } from './tensors.js';

export interface TensorInfo {
  name: string;
  dtype: string;
  shape: number[];
  /** For int4's codes, whose shape counts bytes: the number of weights that they stand for. */
  weights?: number;
  originalBytes: number;
  storedBytes: number;
  /** Signal-to-noise ratio, where the tensor was quantized. */
  snrDb?: number;
  /** The median step of its grid, where it was quantized. */
  step?: number;
  /** Why a lossy job left it exact, unless it is small. */
  exactBecause?: string;
  /** The tensor that it equals or is the transpose of, where only that one is stored. */
  copyOf?: string;
  /** Why a job with `as` restores it as floats, and not as codes. */
  floatBecause?: string;
  /** For codes: an operator that can't compute with them, so that the graph turns them into floats. */
  expandedFor?: string;
}

export interface ModelInfo {
  format: FormatName;
  originalBytes: number;
  /** From a job that rewrote the model, as `as: 'int8'` does: the size that it was given. */
  inputBytes?: number;
  storedBytes: number;
  lossless: boolean;
  tensors: TensorInfo[];
  /** Where it is an update: the id of the .tpz that it needs. */
  updateFrom?: string;
  /** Those of the files that are updates; or from a job with `base`, those written beside the whole files. */
  updates?: { path: string; from: string; storedBytes: number }[];
}

function describeTensor(
  { name, entry, regions }: ModelTensor,
  scalesOf: ScaleFinder<ModelTensor>,
): TensorInfo {
  const { rowScales, columnScales } = scalesOf(entry.name);
  const isInBlocks = rowScales && columnScales && areInBlocks(entry, rowScales.entry);
  const largest = regions.reduce((a, b) => (b.region.length > a.region.length ? b : a));
  const { snrDb, step, exactBecause, copyOf, floatBecause, expandedFor } = largest.outcome ?? {};
  return {
    name,
    dtype: entry.dtype,
    shape: entry.shape,
    ...(isInBlocks && { weights: entry.shape[0] * sizeOfShape(columnScales.entry.shape) }),
    originalBytes: sum(regions, ({ region }) => region.length),
    storedBytes: sum(regions, ({ region, outcome }) => outcome?.storedBytes ?? region.length),
    ...(step !== undefined && { snrDb, step }),
    ...(exactBecause !== undefined && { exactBecause }),
    ...(copyOf !== undefined && { copyOf }),
    ...(floatBecause !== undefined && { floatBecause }),
    ...(expandedFor !== undefined && { expandedFor }),
  };
}

/** The files' sizes must be known. */
export function describeModel(files: ModelFile[]): ModelInfo {
  const sizeOf = ({ source }: ModelFile) => source.size ?? 0;
  const [largest] = files
    .filter(({ format }) => format !== 'unknown')
    .sort((a, b) => sizeOf(b) - sizeOf(a));
  // The file that was asked about, and not one that it names.
  const asked = files.find(({ path }) => path === '');
  const updateFrom = (asked ?? largest ?? files[0])?.packed?.updateFrom;
  const updates = files.flatMap(({ path, update, packed }) => {
    const own = packed?.updateFrom && { from: packed.updateFrom, storedBytes: packed.storedBytes };
    const found = update ?? own;
    return found ? { path, ...found } : [];
  });
  const tensors = tensorsOf(files);
  const scalesOf = scaleFinder(tensors, ({ entry }) => entry.name);
  return {
    format: largest?.format ?? 'unknown',
    originalBytes: sum(files, sizeOf),
    storedBytes: sum(files, (file) => file.packed?.storedBytes ?? sizeOf(file)),
    lossless: files.every(({ packed }) => packed?.lossless ?? true),
    tensors: tensors.map((tensor) => describeTensor(tensor, scalesOf)),
    ...(updateFrom && { updateFrom }),
    ...(updates.length > 0 && { updates }),
  };
}

export const bitsPerWeight = (tensors: TensorInfo[]) =>
  (8 * sum(tensors, ({ storedBytes }) => storedBytes)) /
  sum(tensors, ({ shape, weights = sizeOfShape(shape), copyOf }) =>
    copyOf === undefined ? weights : 0,
  );
