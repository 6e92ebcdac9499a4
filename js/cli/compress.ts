import { basename, resolve } from 'node:path';
import { Option } from 'commander';
import { TARGET_NAMES } from '../encoder/lower/targets.js';
import type { CompressOptions } from '../encoder/options.js';
import type { Plan } from '../encoder/plan/saved-plan.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { parseObject } from '../formats/json.js';
import { runOnDisk } from '../node/disk-job.js';
import { readWholeFile, STANDARD_INPUT, statIfAny } from '../node/file-input.js';
import { modelAt } from '../node/model-paths.js';
import { isHubName } from '../node/tasks.js';
import { figuresOf } from '../report/figures.js';
import { plural } from '../report/text.js';
import { verdictText } from '../report/verdict.js';
import {
  errorLimit,
  numberThat,
  repeated,
  SAMPLES_HELP,
  type Subcommand,
  size,
  taskOption,
  UsageError,
  type WritingFlags,
  withWritingFlags,
} from './command.js';
import { nextSteps } from './next-steps.js';
import { checkPipeable, isStdout, PIPE, withPath, writeStdout } from './pipes.js';
import { runtimeLine, runtimeReportOn } from './runtime-line.js';
import { summaryOf } from './summary.js';

interface Flags extends WritingFlags, Pick<CompressOptions, 'bits' | 'keep' | 'as'> {
  size?: number;
  maxError?: number;
  match?: string;
  plan?: string;
  savePlan?: string;
  calibrate?: string;
  task?: string;
  statistics?: string;
  base?: string;
  split?: number;
  cache: boolean;
}

/** `model/` and `.` name their folder too, and the output goes beside it. */
function defaultOutput(input: string, { task }: Flags): string {
  if (input === PIPE) return PIPE;
  if (task !== undefined && isHubName(input)) return `${basename(input)}.tpz`;
  return `${/^\.{0,2}$/.test(basename(input)) ? resolve(input) : input.replace(/[\\/]+$/, '')}.tpz`;
}

function checkFlags(flags: Flags, usesStdout: boolean): void {
  const given = (names: Record<string, unknown>) =>
    Object.keys(names).find((name) => names[name] !== undefined);
  const { bits, size, maxError, match, plan, calibrate, statistics, as, savePlan, split, base } =
    flags;
  const needsSamples = given({ 'max-error': maxError, match });
  if (needsSamples && calibrate === undefined)
    throw new UsageError(`--${needsSamples} needs --calibrate`);
  const needsBudget = given({ calibrate, statistics, as, 'save-plan': savePlan });
  if (needsBudget && !given({ bits, size, maxError, match, plan }))
    throw new UsageError(`--${needsBudget} needs --bits, --size or --max-error, or --match`);
  if (split && (usesStdout || split < SMALLEST_PART))
    throw new UsageError(`--split needs an output file, and at least ${SMALLEST_PART} bytes`);
  if (base && usesStdout)
    throw new UsageError('--base writes two files, so it needs an output file');
}

export const compress: Subcommand<Flags> = {
  define: (command) =>
    withWritingFlags(
      command
        .description('Shrink a model file, or a folder of them, to IN.tpz')
        .argument(
          '<IN>',
          'a file, a folder, - for standard input, or with --task a name on the Hugging Face Hub',
        )
        .optionsGroup('How small (without these, the result is lossless):')
        .addOption(
          new Option('--bits <N>', 'store about N bits per weight; start from 5')
            .argParser(numberThat('a number above 0', (bits) => bits > 0 && bits < Infinity))
            .conflicts('size'),
        )
        .option('--size <SIZE>', 'fit the whole output into a size such as 25MB', size)
        .option('--max-error <E>', 'keep the relative error of each output within E', errorLimit)
        .addOption(
          new Option(
            '--match <RIVAL>',
            'be no worse than this model, or this dtype, such as q8',
          ).conflicts('maxError'),
        )
        .addOption(
          new Option('--plan <FILE>', 'take the steps that --save-plan wrote').conflicts([
            'bits',
            'size',
            'savePlan',
          ]),
        )
        .optionsGroup('Samples:')
        .option('--calibrate <SAMPLES>', SAMPLES_HELP)
        .addOption(taskOption())
        .addOption(
          new Option(
            '--statistics <FILE>',
            'what the calibrate command saved, in place of --calibrate',
          ).conflicts('calibrate'),
        )
        .option('--no-cache', 'neither keep nor reuse what calibration and the search find')
        .optionsGroup('Output:')
        .addOption(
          new Option('--as <TARGET>', 'restore to an ONNX model that computes in this').choices(
            TARGET_NAMES,
          ),
        )
        .option('--keep <GLOB>', 'tensors or files that stay exact', repeated)
        .option('--base <OLD.tpz>', 'also write an update for those who hold this version')
        .option('--split <SIZE>', 'write parts of at most this size, such as 20MB', size)
        .option('--save-plan <FILE>', 'also write the steps that were found, for --plan'),
    ),
  examples: {
    'the exact bytes, and what else is on offer': 'model.onnx',
    'about a sixth of the size, without samples': 'model.onnx --bits 5',
    'no worse than the int8 file that you ship':
      'model.onnx --calibrate sentences.txt --match model_quantized.onnx --as int8',
    'a model from the Hub, for transformers.js':
      'Xenova/all-MiniLM-L6-v2 --task feature-extraction --calibrate sentences.txt --match q8 --as int8',
  },

  async run([input], flags, options) {
    const output = flags.output ?? defaultOutput(input, flags);
    const usedStdout = isStdout(output);
    checkFlags(flags, usedStdout);
    const {
      bits,
      maxError,
      match,
      task,
      statistics,
      keep,
      base,
      split,
      cache,
      force = false,
    } = flags;
    if (usedStdout) checkPipeable(input, force);
    const startedAt = performance.now();
    const plan =
      flags.plan === undefined
        ? undefined
        : (parseObject(await readWholeFile(flags.plan), flags.plan) as unknown as Plan);
    const result = await withPath(input, options, (path) =>
      runOnDisk(path, output, {
        ...options,
        ...{ bits, maxError, match, task, statistics, keep, base, split, cache, plan },
        targetBytes: flags.size,
        samples: flags.calibrate,
        as: flags.as ?? plan?.as,
        overwrite: force,
        planPath: flags.savePlan,
        alsoRead: [input === PIPE ? STANDARD_INPUT : input, ...(flags.plan ? [flags.plan] : [])],
        sink: usedStdout ? { write: (_, bytes) => writeStdout(bytes, options.signal) } : undefined,
      }),
    );
    const { info, verdict } = result;
    const isOnDisk = info.format === 'onnx' && !usedStdout && statIfAny(output)?.size !== 0n;
    const runtime = isOnDisk
      ? await runtimeReportOn(modelAt(output, options), info.storedBytes, options)
      : undefined;
    const figures = verdict && figuresOf(verdict, info);
    const { rival, summary, ...check } = figures ?? {};
    const samples = figures?.heldOut
      ? plural(figures.samples, 'held-out sample')
      : 'the one sample, which it was fitted to';
    const paragraphs = [
      summaryOf(output, result, startedAt),
      verdict && verdictText(samples, verdict.models),
      runtime && runtimeLine(runtime),
      input !== PIPE &&
        !usedStdout &&
        nextSteps(
          { input, output, task, isChecked: verdict !== undefined, runsHere: runtime?.runs },
          result,
        ),
      summary,
    ];
    return {
      usedStdout,
      json: { input, output, ...info, check: figures && check, rival, runtime, summary },
      text: paragraphs.filter(Boolean).join('\n\n'),
    };
  },
};
