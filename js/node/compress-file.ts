import { checkJobOptions } from '../base/options.js';
import { COMPRESS_OPTIONS } from '../encoder/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import type { ModelInfo } from '../model/describe.js';
import { figuresOf, type VerdictFigures } from '../report/figures.js';
import { type CompressFileOptions, runOnDisk } from './disk-job.js';
import { pathOf } from './file-input.js';

export interface CompressFileResult extends ModelInfo {
  /** With samples: what gives the same result again, without a search. */
  plan?: Plan;
  /** With samples that are evidence. */
  verdict?: VerdictFigures;
}

/** Compresses a file to a file, or a folder to a folder with one .tpz for each file. */
export async function compressFile(
  input: string | URL,
  output: string | URL,
  options: CompressFileOptions = {},
): Promise<CompressFileResult> {
  checkJobOptions(options, [
    ...COMPRESS_OPTIONS,
    'overwrite',
    'split',
    'task',
    'samples',
    'match',
    'maxError',
    'cache',
  ]);
  const { info, plan, verdict } = await runOnDisk(
    pathOf('input', input),
    pathOf('output', output),
    options,
  );
  return options.samples === undefined
    ? info
    : { ...info, plan, verdict: verdict && figuresOf(verdict, info) };
}
