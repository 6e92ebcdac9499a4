// The stages before the plan, each with what it needs of a job's options.

import { forSideInput } from '../base/options.js';
import type { ModelFile } from '../model/model-file.js';
import { analyse } from './analyse/analyse.js';
import type { Analysis } from './analyse/analysis.js';
import { openStatistics, withoutWordCounts } from './analyse/statistics.js';
import type { Base } from './base/base.js';
import type { Matches } from './base/match.js';
import { matchWithBase } from './base/match.js';
import { targetFor } from './lower/targets.js';
import type { CompressOptions } from './options.js';
import { frameBytesFor } from './pieces/treatment.js';
import { rewrite } from './read/rewrite.js';

type Options = Omit<CompressOptions, 'base'> & {
  split?: number;
  /** Leaves out how often the samples met each word. */
  ignoresWordCounts?: boolean;
};

export interface OpenAnalysis extends Analysis {
  readonly matches: Matches;
  /** The hashes of the samples that the statistics were fitted to. */
  fitted(): Promise<Set<number>>;
  /** The statistics stay open until then, as each pass reads them. */
  close(): Promise<void>;
}

export async function startAnalysis(
  originals: ModelFile[],
  options: Options,
  base?: Base,
  advance?: (bytes: number) => void,
): Promise<OpenAnalysis> {
  const { bits, targetBytes, plan, keep = [], signal, threads } = options;
  const target = targetFor(options.as);
  const statistics =
    options.statistics === undefined
      ? undefined
      : await openStatistics(options.statistics, forSideInput(options));
  const close = async () => statistics?.close();
  const fitted = async () => (await statistics?.fitted()) ?? new Set<number>();
  try {
    target.admit?.(originals);
    const files = await rewrite(originals);
    const matches = await matchWithBase(files, base, signal);
    const brief = {
      budget: { bits, targetBytes },
      keep,
      frameBytes: frameBytesFor(options.split),
      isEven: plan !== undefined && plan?.shaped !== true,
      constraintsOf: target.constraints,
      statistics:
        statistics && options.ignoresWordCounts ? withoutWordCounts(statistics) : statistics,
      matches,
    };
    return {
      ...(await analyse(files, brief, { signal, threads }, advance)),
      matches,
      fitted,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
