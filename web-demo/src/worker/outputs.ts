// Judges ONNX models on the user's samples.
import type { JobOptions } from 'tensorpress';
import { checkModels, type JudgedCandidate, verdictParts, withGraphs } from 'tensorpress/page';
import { type Context, filesWhere, type Model, withoutPacked } from './context';
import { pathsOfGraph } from './graph';
import { type Evidence, taskInputsOf, withSampling } from './samples';

const MOST_ANSWERS = 20;

/** Without a task, only the one graph is run. */
const originalOf = ({ files, task, graph }: Evidence) =>
  task ? withoutPacked(files) : filesWhere(files, (path) => pathsOfGraph(graph).includes(path));

/** One row for each input, with those first on which ours differs most. Vectors say nothing to the eye. */
async function answerRows(
  { samples, task }: Evidence,
  judged: JudgedCandidate[],
): Promise<string[][]> {
  const [ours = [], ...others] = judged.map(({ verdict }) => verdict.pairs);
  const inputs = (task ? await taskInputsOf(samples, task, {}) : []).map(
    ({ text, name }) => text ?? name,
  );
  return [...ours.entries()]
    .filter(([, { original }]) => typeof original === 'string')
    .sort(([, a], [, b]) => b.off / b.units - a.off / a.units)
    .slice(0, MOST_ANSWERS)
    .map(([i, { sample, original, candidate }]) =>
      [inputs[sample], original, candidate, ...others.map((pairs) => pairs?.[i].candidate)].map(
        String,
      ),
    );
}

export interface Judging {
  evidence: Evidence;
  /** Ours first. They run one after the other, so that their times can be compared. */
  candidates: { name: string; files: Model }[];
  heldOut: boolean;
}

export async function judge({ evidence, candidates, heldOut }: Judging, context: Context) {
  const warnings = new Set<string>();
  const options: JobOptions = { ...context, onWarning: ({ message }) => warnings.add(message) };
  const settings = { ...options, fitted: heldOut ? ('not held out' as const) : undefined };
  const models = candidates.map(({ name, files }) => ({ name, model: files }));
  const judged = await withSampling(evidence, options, (sampling) =>
    withGraphs(originalOf(evidence), options, (original) =>
      checkModels(original, models, sampling, settings),
    ),
  );
  const { result, paths } = judged[0].verdict;
  return {
    ...verdictParts(judged),
    samples: result.samples,
    graphs: paths,
    names: candidates.map(({ name }) => name),
    answers: await answerRows(evidence, judged),
    warnings: [...warnings],
  };
}
