// What `inspect` and `compress` say of running a model in a page.

import type { JobOptions } from '../base/options.js';
import type { ModelInput } from '../model/inputs.js';
import { formatBytes, printable } from '../report/text.js';
import { type Runnability, runnabilityOf, runtimeBytes } from '../run/runnable.js';

export interface RuntimeReport extends Runnability {
  /** The model and the runtime, where that runs it. */
  downloadBytes?: number;
}

export async function runtimeReportOn(
  model: ModelInput,
  modelBytes: number,
  options: JobOptions,
): Promise<RuntimeReport | undefined> {
  const runnability = await runnabilityOf(model, options);
  return runnability?.runs
    ? { ...runnability, downloadBytes: modelBytes + runtimeBytes }
    : runnability;
}

export const runtimeLine = ({ runs, reason = '', downloadBytes = 0 }: RuntimeReport) =>
  runs
    ? `It runs on tensorpress/run. A visitor downloads ${formatBytes(downloadBytes)} in all, with the runtime's ${formatBytes(runtimeBytes)}.`
    : `It does not run on tensorpress/run: ${printable(reason)}.`;
