// Which twins are stored as copies: those that follow another in the same file.

import { KIB, MIB } from '../../base/bytes.js';
import { groupBy } from '../../base/collections.js';
import { type Copy, MOST_HELD_BYTES } from '../../container/copies.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Copies } from '../pieces/treatment.js';
import { NO_COPIES } from '../pieces/treatment.js';
import { aliasesIn } from './reasons.js';
import { type Twin, widthOf } from './twins.js';

// A smaller twin would not pay for a frame of its own.
const FEWEST_BYTES = 16 * KIB;
// Whole frames are held, and those at either end also have other tensors in them.
const HELD_BESIDE = 3 * MIB;

/** A stream of unknown size can't be read ahead. */
export const mayBeCopied = ({ regions: [{ file, region }, straddling] }: ModelTensor) =>
  !straddling &&
  region.length >= FEWEST_BYTES &&
  region.offset + region.length <= (file.source.size ?? 0);

function copiesIn(file: ModelFile, families: Twin[][]): [Region, Copy & { region: Region }][] {
  const regionOf = ({ tensor }: Twin) => tensor.regions[0].region;
  const savedBy = (family: Twin[]) => (family.length - 1) * regionOf(family[0]).length;
  let room = (file.source.size ?? 0) <= MOST_HELD_BYTES ? Infinity : MOST_HELD_BYTES;
  return families
    .toSorted((a, b) => savedBy(b) - savedBy(a))
    .flatMap(([first, ...later]) => {
      const region = regionOf(first);
      if (region.length + HELD_BESIDE > room) return [];
      room -= region.length + HELD_BESIDE;
      return later.map((twin): [Region, Copy & { region: Region }] => {
        const isTransposed = twin.isTransposed !== first.isTransposed;
        const [rows, columns] = isTransposed ? region.tensor.shape : [0, 0];
        const width = isTransposed ? Number(widthOf(first.tensor)) : 0;
        return [regionOf(twin), { region, source: region.offset, rows, columns, first: 0, width }];
      });
    });
}

export function chooseCopies(files: ModelFile[], families: Twin[][]): Copies {
  if (families.length === 0) return NO_COPIES;
  const aliases = aliasesIn(files);
  const fileOf = ({ tensor }: Twin) => tensor.regions[0].file;
  const withinFiles = families.flatMap((family) => {
    const able = family.filter(
      ({ tensor }) => mayBeCopied(tensor) && !aliases.has(tensor.regions[0].region),
    );
    return [...groupBy(able, fileOf).values()].filter(({ length }) => length > 1);
  });
  const byFile = groupBy(withinFiles, ([first]) => fileOf(first));
  const of = new Map([...byFile].flatMap(([file, its]) => copiesIn(file, its)));
  return { of, held: new Set([...of.values()].map(({ region }) => region)) };
}
