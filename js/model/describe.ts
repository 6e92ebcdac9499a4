import type { FormatName } from '../formats/format.js';
import { sum } from '../io/bytes.js';
import { sizeOfShape } from '../tensor/shape.js';
import type { ModelFile } from './model-file.js';
import { type ModelTensor, tensorsOf } from './tensors.js';

export interface TensorInfo {
  name: string;
  dtype: string;
  shape: number[];
  originalBytes: number;
  storedBytes: number;
  /** Signal-to-noise ratio, where the tensor was quantized. */
  snrDb?: number;
  /** The median step of its grid, where it was quantized. */
  step?: number;
}

export interface ModelInfo {
  format: FormatName;
  originalBytes: number;
  storedBytes: number;
  lossless: boolean;
  tensors: TensorInfo[];
}

function describeTensor({ name, entry, parts }: ModelTensor): TensorInfo {
  const regions = parts.map(({ region }) => region);
  const { snrDb, step } = regions.reduce((a, b) => (b.length > a.length ? b : a));
  return {
    name,
    dtype: entry.dtype,
    shape: entry.shape,
    originalBytes: sum(regions, ({ length }) => length),
    storedBytes: sum(regions, ({ storedBytes, length }) => storedBytes ?? length),
    ...(step !== undefined && { snrDb, step }),
  };
}

/** The files' sizes must be known. */
export function describeModel(files: ModelFile[]): ModelInfo {
  const sizeOf = ({ source }: ModelFile) => source.size ?? 0;
  const [largest] = files
    .filter(({ format }) => format !== 'unknown')
    .sort((a, b) => sizeOf(b) - sizeOf(a));
  return {
    format: largest?.format ?? 'unknown',
    originalBytes: sum(files, sizeOf),
    storedBytes: sum(files, (file) => file.packed?.storedBytes ?? sizeOf(file)),
    lossless: files.every(({ packed }) => packed?.lossless ?? true),
    tensors: tensorsOf(files).map(describeTensor),
  };
}

export const bitsPerWeight = (tensors: TensorInfo[]) =>
  (8 * sum(tensors, ({ storedBytes }) => storedBytes)) /
  sum(tensors, ({ shape }) => sizeOfShape(shape));
