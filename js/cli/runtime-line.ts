// What `inspect` and `compress` say of running a model in a page.

import { RUNTIME_BYTES } from '#sizes';
import { forSideInput, type JobOptions } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import type { ModelInput } from '../model/inputs.js';
import { closeFiles } from '../model/model-file.js';
import { formatBytes, printable } from '../report/text.js';
import { type Runnability, runnabilityOf } from '../run/runnable.js';

export interface RuntimeReport extends Runnability {
  /** The model and the runtime, where that runs it. */
  downloadBytes?: number;
}

export async function runtimeReportOn(
  model: ModelInput,
  modelBytes: number,
  options: JobOptions,
): Promise<RuntimeReport | undefined> {
  const files = await openFiles(model, { ...forSideInput(options), mayLackFiles: true });
  const runnability = await runnabilityOf(files).finally(() => closeFiles(files));
  return runnability?.runs
    ? { ...runnability, downloadBytes: modelBytes + RUNTIME_BYTES }
    : runnability;
}

export const runtimeLine = ({ runs, reason = '', downloadBytes = 0 }: RuntimeReport) =>
  runs
    ? `It runs on tensorpress/run. A visitor downloads ${formatBytes(downloadBytes)} in all, with the runtime's ${formatBytes(RUNTIME_BYTES)}.`
    : `It does not run on tensorpress/run: ${printable(reason)}.`;
