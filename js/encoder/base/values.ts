// A file's regions as values that can be compared with another version's.

import { bytesOf } from '../../base/bytes.js';
import { isDType, itemSizeOf } from '../../base/dtype.js';
import { weightsOfCodes } from '../../engine/lines.js';
import { isCount } from '../../formats/format.js';
import type { ByteSource } from '../../io/reader.js';
import type { Region } from '../../model/model-file.js';
import {
  areInBlocks,
  type ScaleFinder,
  type Scales,
  scaleFinder,
  UNSIGNED_ZERO,
} from '../../model/scales.js';
import { sizeOfShape } from '../../tensor/shape.js';
import { floatsOf, Tensor } from '../../tensor/tensor.js';
import type { Matchable } from './likeness.js';

export interface Comparable extends Matchable {
  region: Region;
  /** Set for integer weights, which are read as the weights that they stand for. */
  scales?(): Promise<Scales>;
  /** Set where those lie in blocks of so many. They are then known by their name alone, and can't be read. */
  block?: number;
}

/** Undefined where they are not stored as plain numbers. */
async function readValues(
  source: ByteSource,
  { tensor: { dtype, storage }, offset, length }: Region,
  first = 0,
  count = Infinity,
): Promise<Float32Array | undefined> {
  if (!isDType(dtype) || storage?.encoding) return undefined;
  const width = itemSizeOf(dtype);
  const size = width * Math.max(0, Math.min(count, Math.floor(length / width) - first));
  return floatsOf(
    new Tensor(dtype, bytesOf(await source.read(offset + first * width, size)).slice().buffer),
  );
}

function asWeights(codes: Region, source: ByteSource, scalesOf: ScaleFinder<Region>) {
  const { name, dtype } = codes.tensor;
  const { rowScales: rows, columnScales: columns, offsets } = scalesOf(name);
  if (!dtype.endsWith('int8') || !rows || !columns) return undefined;
  const rowCount = sizeOfShape(rows.tensor.shape);
  const rowLength = codes.length / rowCount;
  const matrices = sizeOfShape(columns.tensor.shape) / rowLength;
  const isInBlocks = areInBlocks(codes.tensor, rows.tensor);
  if (
    !isInBlocks &&
    ![rowLength, matrices, rowCount / matrices].every((size) => isCount(size) && size > 0)
  )
    return undefined;

  const readAll = async (vector: Region) =>
    (await readValues(source, vector)) ?? new Float32Array(sizeOfShape(vector.tensor.shape));
  let loaded: Scales | undefined;
  async function scales(): Promise<Scales> {
    loaded ??= {
      rowScales: await readAll(rows as Region),
      columnScales: await readAll(columns as Region),
      offsets: offsets && (await readAll(offsets)),
    };
    return loaded;
  }
  async function read(first: number, count: number) {
    const values = await readValues(source, codes, first, count);
    const { rowScales, columnScales, offsets = new Float32Array() } = await scales();
    const zero = dtype === 'uint8' ? UNSIGNED_ZERO : 0;
    return (
      values && weightsOfCodes(values, zero, first, rowLength, { rowScales, columnScales, offsets })
    );
  }
  if (!isInBlocks) return { scales, read };
  // A row's last block may be padded, and every block is a power of two.
  const meanBlock = sizeOfShape(columns.tensor.shape) / rows.tensor.shape[1];
  const block = [16, 32, 64].find((size) => size >= meanBlock) ?? meanBlock;
  return { scales, block, read: async () => undefined };
}

export function comparablesOf(regions: readonly Region[], source: ByteSource): Comparable[] {
  const scalesOf = scaleFinder(regions, ({ tensor }) => tensor.name);
  return regions.map((region) => {
    const { tensor, start, length } = region;
    const weights = asWeights(region, source, scalesOf);
    const type = weights || /^(b?float16|float32)$/.test(tensor.dtype) ? 'float' : tensor.dtype;
    return {
      region,
      name: tensor.name,
      shape: tensor.shape,
      kind: start === undefined ? type : `${type} ${start} ${length}`,
      read: (first, count) => readValues(source, region, first, count),
      ...weights,
    };
  });
}
