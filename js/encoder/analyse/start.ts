import type { Source } from '../../base/options.js';
import type { ModelFile } from '../../model/model-file.js';
import { rewrite } from '../rewrite/rewrite.js';
import { type AnalyseOptions, analyse } from './analyse.js';
import type { Analysis } from './analysis.js';
import { openStatistics } from './statistics.js';

/** The stages before the plan. The statistics stay open until `close`, as each pass reads them. */
export async function startAnalysis(
  files: ModelFile[],
  options: AnalyseOptions & { statistics?: Source },
): Promise<Analysis & { close(): Promise<void> }> {
  const statistics =
    options.statistics === undefined
      ? undefined
      : await openStatistics(options.statistics, { ...options, onProgress: undefined });
  const close = async () => statistics?.close?.();
  try {
    return { ...(await analyse(await rewrite(files), options, statistics)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
