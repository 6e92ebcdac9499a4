import { inspect } from '../api/inspect.js';
import { Evidence } from '../node/evidence.js';
import { modelAt } from '../node/model-paths.js';
import { type CheckResult, worstErrorIn } from '../tuning/judge.js';
import type { OutputCheck } from '../tuning/output-errors.js';
import { type Command, maxErrorFlag, requiredFlag, SAMPLES_FLAG } from './command.js';
import { formatBytes, formatShare, formatTable, plural } from './text.js';

const formatError = (error: number) =>
  Number.isFinite(error) ? String(Number(error.toPrecision(3))) : 'not a number';

function cellsOf({
  name,
  relativeError,
  cosine,
  top1Agreement,
  worstSample,
  lengthChanged,
}: OutputCheck): string[] {
  const error =
    lengthChanged && relativeError === Infinity ? 'unknown' : formatError(relativeError);
  return [
    name,
    lengthChanged ? `${error} *` : error,
    cosine.toFixed(5),
    top1Agreement === undefined ? '-' : formatShare(top1Agreement, 1),
    String(worstSample),
  ];
}

/** `lead` gives the cells in front of each result's. */
export function checkTable(
  results: CheckResult[],
  titles: string[] = [],
  lead: string[][] = [],
): string {
  const rows = results.flatMap(({ outputs }, i) =>
    outputs.map((output) => [...(lead[i] ?? []), ...cellsOf(output)]),
  );
  const table = formatTable(
    [[...titles, 'output', 'relative error', 'cosine', 'top-1', 'worst sample'], ...rows],
    titles.length + 1,
  );
  const hasChanged = results.some(({ outputs }) =>
    outputs.some(({ lengthChanged }) => lengthChanged),
  );
  return hasChanged
    ? `${table}\n\n* This output changed its length, as speech does, so this is the error of the layers themselves. Listen to the result.`
    : table;
}

export const check: Command = {
  summary: 'Compare the outputs of ONNX models, plain or .tpz, on samples',
  operands: ['ORIGINAL', 'CANDIDATE...'],
  flags: {
    samples: SAMPLES_FLAG,
    'max-error': { value: 'E', help: 'fail if the relative error of any output is above E' },
  },

  async run([original, ...paths], values, job) {
    const maxError = maxErrorFlag(values);
    const evidence = await Evidence.open(original, requiredFlag(values, 'samples'), job);
    const candidates = [];
    for (const path of paths) {
      const { storedBytes } = await inspect(modelAt(path, job), job);
      const result = await evidence.check(modelAt(path, {}), job.during(`checking ${path}`));
      candidates.push({
        path,
        storedBytes,
        ...result,
        ok: maxError === undefined || worstErrorIn(result) <= maxError,
      });
    }
    const failed = candidates.filter(({ ok }) => !ok).map(({ path }) => path);
    const table = checkTable(
      candidates,
      ['model', 'size', 'a run'],
      candidates.map(({ path, storedBytes, milliseconds }) => [
        path,
        formatBytes(storedBytes),
        `${milliseconds.candidate.toPrecision(3)} ms`,
      ]),
    );
    return {
      json: { original, ok: failed.length === 0, candidates },
      text: `On ${plural(candidates[0].samples, 'sample')}:\n${table}`,
      failure:
        failed.length > 0 ? `the error is above ${maxError} for ${failed.join(', ')}` : undefined,
    };
  },
};
