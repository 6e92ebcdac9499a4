// The stages before the plan, each with what it needs of a job's options.

import { invalid } from '../base/errors.js';
import { forSideInput } from '../base/options.js';
import type { ModelFile } from '../model/model-file.js';
import { analyse } from './analyse/analyse.js';
import type { Analysis } from './analyse/analysis.js';
import { rangesByFile } from './analyse/ranges.js';
import { openStatistics, type Statistics } from './analyse/statistics.js';
import type { Base } from './base/base.js';
import type { Matches } from './base/match.js';
import { matchWithBase } from './base/match.js';
import { targetFor } from './lower/targets.js';
import type { CompressOptions } from './options.js';
import { frameBytesFor } from './pieces/treatment.js';
import { rewrite } from './read/rewrite.js';

type Options = Omit<CompressOptions, 'base'> & {
  split?: number;
};

export interface OpenAnalysis extends Analysis {
  readonly matches: Matches;
  /** The statistics stay open until then, as each pass reads them. */
  close(): Promise<void>;
}

async function rangesFor(
  files: ModelFile[],
  statistics: Statistics | undefined,
  { as, onWarning }: Options,
) {
  if (!statistics)
    throw invalid(
      `as ${as} needs samples or statistics: only running the model shows which of its values fit in half precision`,
    );
  const ranges = await rangesByFile(files, (await statistics.ranges?.()) ?? {});
  for (const [{ path }, measured] of ranges) {
    const message = `${path || 'the graph'} stores halves but computes in float32, as the statistics have no ranges for it: calibrate it`;
    if (!measured) onWarning?.({ code: 'NOT_CALIBRATED', message });
  }
  return ranges;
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
  try {
    target.admit?.(originals);
    const files = await rewrite(originals);
    const ranges = target.needsRanges ? await rangesFor(files, statistics, options) : undefined;
    const matches = await matchWithBase(files, base, signal);
    const brief = {
      budget: { bits, targetBytes },
      keep,
      frameBytes: frameBytesFor(options.split),
      isEven: plan !== undefined && plan?.shaped !== true,
      constraintsOf: target.constraints,
      statistics,
      ranges,
      matches,
    };
    return {
      ...(await analyse(files, brief, { signal, threads }, advance)),
      matches,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
