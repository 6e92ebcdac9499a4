// Where in the base each piece of a file finds its earlier self.
import { type BaseRange, readRanges } from '../../container/change.js';
import type { Piece } from '../../engine/elements.js';
import type { ByteSource } from '../../io/reader.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import { withOffsets } from '../cut.js';
import { type BaseFile, readValues } from './base.js';
import { matchTensors } from './match.js';

export interface FrameBase {
  /** The base's bytes, each in the place of the frame's. */
  bytes: Uint8Array;
  /** By the number of the piece. */
  ranges: Map<number, BaseRange>;
}

export const matchablesOf = (regions: readonly Region[], source: ByteSource) =>
  regions.map((region) => ({
    region,
    name: region.tensor.name,
    shape: region.tensor.shape,
    kind: `${region.tensor.dtype} ${region.start} ${region.length}`,
    read: (first: number, count: number) => readValues(source, region, first, count),
  }));

/** The result takes the file's frames in order. */
export async function startFindingBase(file: ModelFile, base: BaseFile, signal?: AbortSignal) {
  const matches = await matchTensors(
    matchablesOf(file.regions, file.source),
    matchablesOf(base.regions, base.tpz),
    signal,
  );
  const counterparts = new Map([...matches].map(([tensor, old]) => [tensor.region, old.region]));
  // What lies between tensors is looked for at the same distance from the last one that was found.
  let distance = 0;
  return async (offset: number, size: number, pieces: readonly Piece[]): Promise<FrameBase> => {
    const ranges = new Map<number, BaseRange>();
    for (const [piece, at, i] of withOffsets(pieces)) {
      const region = file.regions[piece.region ?? -1];
      const counterpart = counterparts.get(region);
      if (counterpart) distance = counterpart.offset - region.offset;
      const source = offset + at + distance;
      if ((counterpart || !region) && source >= 0 && source + piece.size <= base.tpz.size)
        ranges.set(i, { at, length: piece.size, source });
    }
    return {
      bytes: await readRanges(base.tpz, joined(ranges.values()), new Uint8Array(size)),
      ranges,
    };
  };
}

/** Makes one of ranges that follow each other in both files. */
export function joined(ranges: Iterable<BaseRange>): BaseRange[] {
  const all: BaseRange[] = [];
  for (const range of ranges) {
    const last = all.at(-1);
    if (last && last.at + last.length === range.at && last.source + last.length === range.source)
      last.length += range.length;
    else all.push({ ...range });
  }
  return all;
}
