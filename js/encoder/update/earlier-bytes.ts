// The weights of a base that was made with `as: 'int8'`: codes, with their scales beside them.
import type { Outcome, Region } from '../../model/model-file.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Shaping } from '../analyse/shaping.js';
import type { ByteWeight } from '../int8/codes.js';
import { SUFFIXES } from '../int8/operators.js';
import { fromOctaves, meanOf, octavesOf } from '../octaves.js';
import { type BaseFile, readValues } from './base.js';

type Scales = Pick<ByteWeight, 'rowScales' | 'columnScales' | 'offsets'>;

export interface EarlierBytes {
  scales(): Promise<Scales>;
}

const zeroOf = ({ tensor }: Region) => (tensor.dtype === 'uint8' ? 128 : 0);

/** The region as the floats that it stands for, if it has scales. */
export function earlierBytesIn({ tpz, regions }: BaseFile, region: Region) {
  const { name, shape, dtype } = region.tensor;
  if (!dtype.endsWith('int8')) return undefined;
  const [rows, columns, offsets] = Object.values(SUFFIXES).map((suffix) =>
    regions.find(({ tensor }) => tensor.name === name + suffix),
  );
  if (!rows || !columns) return undefined;
  if (sizeOfShape([...rows.tensor.shape, ...columns.tensor.shape]) !== region.length)
    return undefined;
  const readAll = async (vector: Region) =>
    (await readValues(tpz, vector, 0, Infinity)) ?? new Float32Array();
  let loaded: Scales | undefined;
  const scales = async () => {
    loaded ??= {
      rowScales: await readAll(rows),
      columnScales: await readAll(columns),
      offsets: offsets && (await readAll(offsets)),
    };
    return loaded;
  };
  async function read(first: number, count: number) {
    const { rowScales, columnScales, offsets } = await scales();
    const zero = zeroOf(region);
    return (await readValues(tpz, region, first, count))?.map((code, i) => {
      const column = (first + i) % columnScales.length;
      return (
        (code - zero) *
          rowScales[(first + i - column) / columnScales.length] *
          columnScales[column] +
        (offsets?.[column] ?? 0)
      );
    });
  }
  return { region, name, shape, kind: '', read, bytes: { scales } };
}

export async function readByteWeight(
  { tpz }: BaseFile,
  region: Region,
  bytes: EarlierBytes,
  { snrDb, step, calibrated }: Outcome,
): Promise<ByteWeight> {
  const zero = zeroOf(region);
  const codes = new Int8Array(await tpz.read(region.offset, region.length)).map(
    (byte) => byte ^ zero,
  );
  return {
    codes,
    ...(await bytes.scales()),
    outcome: { snrDb, step, calibrated: calibrated || undefined },
  };
}

/** The same steps on average, in the base's proportions. */
export function onEarlierGrid(
  shaping: Shaping,
  { rowScales, columnScales, offsets }: Scales,
  { step = 1 }: Outcome,
): Shaping | undefined {
  if (columnScales.length !== shaping.columns) return undefined;
  const [ofInputs, ofOutputs] = shaping.outputsAreColumns
    ? [rowScales, columnScales]
    : [columnScales, rowScales];
  const shiftsOf = (scales: Float32Array, unit: number) =>
    Int8Array.from(scales, (scale) => Math.round(4 * octavesOf(scale / unit)));
  const [inputShifts, outputShifts] = [shiftsOf(ofInputs, 1), shiftsOf(ofOutputs, step)];
  const octavesIn = (...lists: Int8Array[]) =>
    lists.reduce((total, shifts) => total + meanOf(Float32Array.from(shifts)) / 4, 0);
  const spread =
    shaping.spread *
    fromOctaves(
      octavesIn(shaping.inputShifts, shaping.outputShifts) - octavesIn(inputShifts, outputShifts),
    );
  return {
    ...shaping,
    inputShifts,
    outputShifts,
    spread,
    columnMeans: offsets ?? shaping.columnMeans,
  };
}
