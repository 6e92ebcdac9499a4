// Stage 2: what each region of a model was in the base. All later stages go by this one match.

import type { ModelFile, Outcome, Region } from '../../model/model-file.js';
import type { Base, BaseFile } from './base.js';
import { matchTensors } from './likeness.js';
import type { Comparable } from './values.js';
import { comparablesOf } from './values.js';

export interface Earlier extends Comparable {
  file: BaseFile;
  outcome: Outcome;
}

export type Matches = ReadonlyMap<Region, Earlier>;

export async function matchWithBase(
  files: readonly ModelFile[],
  base: Base | undefined,
  signal?: AbortSignal,
): Promise<Matches> {
  const matches = new Map<Region, Earlier>();
  for (const { path, regions, source } of files) {
    const file = base?.fileFor(path);
    if (!file) continue;
    const [news, olds] = [comparablesOf(regions, source), comparablesOf(file.regions, file.tpz)];
    const pairs = await matchTensors(news, olds, signal);
    const inBlocks = new Map(
      olds.filter(({ block }) => block).map((old) => [old.name.replace(`${path}:`, ''), old]),
    );
    for (const now of news.filter(({ name }) => inBlocks.has(name)))
      pairs.set(now, inBlocks.get(now.name) as Comparable);
    for (const [{ region }, old] of pairs)
      matches.set(region, { ...old, file, outcome: file.outcomes.get(old.region) ?? {} });
  }
  return matches;
}
