// Where in the base each piece of a file finds its earlier self.

import { type BaseRange, readRanges } from '../../container/change.js';
import type { Piece } from '../../engine/elements.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { BaseFile } from '../base/base.js';
import type { Matches } from '../base/match.js';
import type { FrameBase } from '../code/change-frame.js';
import { joined } from '../code/change-frame.js';
import type { Recipe } from '../lower/recipe.js';
import { withOffsets } from '../pieces/pieces.js';

/** Those that hold the same kind of bytes. What lowering made from a weight goes by that weight's match. */
function counterpartsOf(
  file: ModelFile,
  base: BaseFile,
  matches: Matches,
  origins: Recipe['origins'],
): Map<Region, Region> {
  const byName = new Map(base.regions.map((region) => [region.tensor.name, region]));
  const counterparts = new Map<Region, Region>();
  for (const region of file.regions) {
    const { region: origin = region, suffix = '' } = origins?.get(region) ?? {};
    const earlier = matches.get(origin);
    const matched = suffix ? earlier && byName.get(earlier.name + suffix) : earlier?.region;
    const old = matched ?? byName.get(region.tensor.name);
    if (old?.length === region.length && old.tensor.dtype === region.tensor.dtype)
      counterparts.set(region, old);
  }
  return counterparts;
}

/** The result takes the file's frames in order. */
export function startFindingBase(
  file: ModelFile,
  base: BaseFile,
  matches: Matches,
  origins: Recipe['origins'],
) {
  const counterparts = counterpartsOf(file, base, matches, origins);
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
