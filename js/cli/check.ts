import { checkModels } from '../job/check.js';
import type { Sampling } from '../job/types.js';
import { graphsOf, modelOnDisk, rivalOf } from '../node/model-on-disk.js';
import { plural } from '../report/text.js';
import { type JudgedCandidate, verdictText } from '../report/verdict.js';
import { worstErrorIn } from '../tuning/judge/judge.js';
import { checkRival, standingOf } from '../tuning/judge/standing.js';
import { errorLimit, repeated, SAMPLES_HELP, type Subcommand, taskOption } from './command.js';

interface Flags {
  samples: string;
  task?: string;
  output?: string[];
  maxError?: number;
  match?: string;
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
      .option('--max-error <E>', 'fail if the relative error of any output is above E', errorLimit)
      .option('--match <RIVAL>', 'fail if a candidate is worse than RIVAL, beyond chance'),
  examples: {
    'fail if worse than the int8 file': 'model.onnx model.onnx.tpz --samples others.txt --match q8',
    'fail above an error': 'model.onnx model.onnx.tpz --samples others.txt --max-error 0.1',
  },

  async run([original, ...given], { samples, task, output: outputs, maxError, match }, options) {
    const operands = match === undefined ? given : [...given.filter((one) => one !== match), match];
    const model = await modelOnDisk(original, { task, samples, rivals: operands }, options);
    const named = operands.map((operand) => rivalOf(model, operand));
    const settings = { ...options, outputs, maxError };
    const judged = await checkModels(
      await graphsOf(model, options),
      named,
      model.sampling as Sampling,
      settings,
    );
    const rival = match === undefined ? undefined : judged.at(-1);
    if (rival) checkRival(rival.name, rival.verdict);
    const failureOf = (model: JudgedCandidate) => {
      if (model === rival) return undefined;
      if (maxError !== undefined && !(worstErrorIn(model.verdict.result) <= maxError))
        return `the error is above ${maxError} for ${model.name}`;
      const isWorse = rival && standingOf(model.verdict, rival.verdict) === 'worse';
      return isWorse ? `${model.name} is worse than ${rival.name}` : undefined;
    };
    const candidates = judged.map((model) => ({
      path: model.name,
      storedBytes: model.bytes,
      gzippedBytes: model.gzippedBytes,
      ...model.verdict.result,
      ok: failureOf(model) === undefined,
    }));
    const failed = judged.flatMap((model) => failureOf(model) ?? []);
    return {
      json: { original, ok: failed.length === 0, candidates },
      text: verdictText(plural(candidates[0].samples, 'sample'), judged),
      failure: failed.length > 0 ? failed.join('; ') : undefined,
    };
  },
};
