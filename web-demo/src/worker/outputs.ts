// Runs ONNX models on the user's samples: to calibrate, to match a rival, and to judge.
import { type CompressOptions, calibrate, type JobOptions, type Plan, tune } from 'tensorpress';
import {
  checkCandidate,
  downloadOf,
  type Entrant,
  verdictParts,
  withGraphs,
} from 'tensorpress/page';
import { type Context, filesWhere, type Model, withoutPacked } from './context';
import { pathsOfGraph } from './graph';
import { type Evidence, taskInputsOf, withInputs } from './samples';

const MOST_ANSWERS = 20;

/** Without a task, only the one graph is run. */
const originalOf = ({ files, task, graph }: Evidence) =>
  task ? withoutPacked(files) : filesWhere(files, (path) => pathsOfGraph(graph).includes(path));

export async function calibrateOn(evidence: Evidence, context: Context): Promise<Blob> {
  return withInputs(
    evidence,
    context,
    async (inputs) =>
      new Blob([await calibrate(originalOf(evidence), { ...(await inputs()), ...context })]),
  );
}

export async function planToMatch(
  { evidence, rival, options }: { evidence: Evidence; rival: Model; options: CompressOptions },
  context: Context,
): Promise<Plan> {
  return withInputs(evidence, context, async (inputs) =>
    tune(evidence.files, { ...options, ...(await inputs()), match: rival, ...context }),
  );
}

/** One row for each input, with those first on which ours differs most. Vectors say nothing to the eye. */
function answerRows({ samples, task }: Evidence, entrants: Entrant[]): string[][] {
  const [ours = [], ...others] = entrants.map(({ verdict }) => verdict.pairs);
  const inputs = task ? taskInputsOf(samples, task, {}) : [];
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
  const entrants: Entrant[] = [];
  await withInputs(evidence, options, (inputs) =>
    withGraphs(originalOf(evidence), options, async (original) => {
      for (const { name, files } of candidates)
        await withGraphs(files, options, async (graphs) => {
          const verdict = await checkCandidate(original, graphs, await inputs(), {
            ...options,
            heldOut,
          });
          entrants.push({ name, verdict, ...(await downloadOf(graphs, verdict.paths)) });
        });
    }),
  );
  const { result, paths } = entrants[0].verdict;
  return {
    ...verdictParts(entrants),
    samples: result.samples,
    graphs: paths,
    names: candidates.map(({ name }) => name),
    answers: answerRows(evidence, entrants),
    warnings: [...warnings],
  };
}
