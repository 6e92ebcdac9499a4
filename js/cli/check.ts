import { Evidence } from '../node/evidence.js';
import { isVariant } from '../node/hub-folder.js';
import { downloadOf } from '../tuning/judge/download-size.js';
import { worstErrorIn } from '../tuning/judge/judge.js';
import { withGraphs } from '../tuning/run/graphs.js';
import type { Command } from './command.js';
import { maxErrorFlag, requiredFlag, SAMPLES_FLAG, TASK_FLAG } from './command.js';
import { plural } from './text.js';
import type { Entrant } from './verdict.js';
import { verdictText } from './verdict.js';

export const check: Command = {
  summary: 'Compare the outputs of ONNX models, plain or .tpz, on samples',
  operands: ['ORIGINAL', 'CANDIDATE...'],
  flags: {
    samples: SAMPLES_FLAG,
    task: TASK_FLAG,
    output: { value: 'GLOB', multiple: true, help: 'the outputs that count (default: all)' },
    'max-error': { value: 'E', help: 'fail if the relative error of any output is above E' },
  },

  async run([original, ...operands], values, job) {
    const maxError = maxErrorFlag(values);
    const [samples, task] = [requiredFlag(values, 'samples'), values.task as string | undefined];
    const evidence = await Evidence.open(
      { model: original, samples, task, isFloatsOnly: operands.some(isVariant) },
      job,
    );
    const models = operands.map((operand) => evidence.rivalAt(operand));
    const entrants: Entrant[] = [];
    for (const [i, name] of operands.entries()) {
      // Warnings of the samples, and the control, are needed only once.
      const once = i === 0 ? { maxError } : { onWarning: undefined };
      const verdict = await evidence.check(models[i], {
        ...job.during(`checking ${name}`),
        ...once,
        outputs: values.output as string[] | undefined,
      });
      entrants.push({
        name,
        verdict,
        ...(await withGraphs(models[i], job, (graphs) => downloadOf(graphs, verdict.paths))),
      });
    }
    const candidates = entrants.map(({ name, bytes, gzippedBytes, verdict: { result } }) => ({
      path: name,
      storedBytes: bytes,
      gzippedBytes,
      ...result,
      ok: maxError === undefined || worstErrorIn(result) <= maxError,
    }));
    const failed = candidates.filter(({ ok }) => !ok).map(({ path }) => path);
    return {
      json: { original, ok: failed.length === 0, candidates },
      text: verdictText(plural(candidates[0].samples, 'sample'), entrants),
      failure:
        failed.length > 0 ? `the error is above ${maxError} for ${failed.join(', ')}` : undefined,
    };
  },
};
