// Compares models that exist already with their original, on samples.

import type { JudgedCandidate } from '../report/verdict.js';
import { type CheckSettings, checkCandidate } from '../tuning/judge/check-candidate.js';
import { downloadOf } from '../tuning/judge/download-size.js';
import { type Graphs, withGraphs } from '../tuning/run/graphs.js';
import { checkInputs } from '../tuning/run/recording.js';
import type { NamedModel, Sampling } from './types.js';

/** They run one after the other, so that their times can be compared. */
export async function checkModels(
  original: Graphs,
  candidates: NamedModel[],
  sampling: Sampling,
  settings: CheckSettings,
): Promise<JudgedCandidate[]> {
  const judged: JudgedCandidate[] = [];
  for (const { name, model } of candidates) {
    const onProgress: CheckSettings['onProgress'] = ({ done }) =>
      settings.onProgress?.({
        done: done + judged.length * (sampling.count ?? 0),
        total: sampling.count && sampling.count * candidates.length,
        stage: `checking ${name}`,
      });
    // Warnings of the samples, and the control, are needed only once.
    const once = judged.length > 0 && { onWarning: undefined, maxError: undefined };
    const options = { ...settings, ...once, onProgress };
    const inputs = await sampling.inputsFor(original, options);
    checkInputs(inputs);
    await withGraphs(model, options, async (graphs) => {
      const verdict = await checkCandidate(original, graphs, inputs, options);
      judged.push({ name, verdict, ...(await downloadOf(graphs, verdict.paths)) });
    });
  }
  return judged;
}
