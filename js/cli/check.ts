import { checkModels } from '../job/check.js';
import type { Sampling } from '../job/types.js';
import { graphsOf, modelOnDisk, rivalOf } from '../node/model-on-disk.js';
import { plural } from '../report/text.js';
import { verdictText } from '../report/verdict.js';
import { worstErrorIn } from '../tuning/judge/judge.js';
import { errorLimit, repeated, SAMPLES_HELP, type Subcommand, taskOption } from './command.js';

interface Flags {
  samples: string;
  task?: string;
  output?: string[];
  maxError?: number;
}

export const check: Subcommand<Flags> = {
  define: (command) =>
    command
      .description('Compare the outputs of ONNX models, plain or .tpz, on samples')
      .argument('<ORIGINAL>')
      .argument('<CANDIDATE...>', 'a file, a folder, or a dtype such as q8')
      .requiredOption('--samples <SAMPLES>', SAMPLES_HELP)
      .addOption(taskOption())
      .option('--output <GLOB>', 'the outputs that count (default: all)', repeated)
      .option('--max-error <E>', 'fail if the relative error of any output is above E', errorLimit),
  examples: {
    'fail above an error': 'model.onnx model.onnx.tpz --samples others.txt --max-error 0.1',
  },

  async run([original, ...operands], { samples, task, output: outputs, maxError }, options) {
    const model = await modelOnDisk(original, { task, samples, rivals: operands }, options);
    const named = operands.map((operand) => rivalOf(model, operand));
    const settings = { ...options, outputs, maxError };
    const judged = await checkModels(
      await graphsOf(model, options),
      named,
      model.sampling as Sampling,
      settings,
    );
    const candidates = judged.map(({ name, bytes, gzippedBytes, verdict: { result } }) => ({
      path: name,
      storedBytes: bytes,
      gzippedBytes,
      ...result,
      ok: maxError === undefined || worstErrorIn(result) <= maxError,
    }));
    const failed = candidates.filter(({ ok }) => !ok).map(({ path }) => path);
    return {
      json: { original, ok: failed.length === 0, candidates },
      text: verdictText(plural(candidates[0].samples, 'sample'), judged),
      failure:
        failed.length > 0 ? `the error is above ${maxError} for ${failed.join(', ')}` : undefined,
    };
  },
};
