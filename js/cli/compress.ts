import { basename, join, resolve } from 'node:path';
import { concat, EMPTY } from '../base/bytes.js';
import { encodeModel } from '../encoder/encode-model.js';
import { TARGET_NAMES } from '../encoder/lower/targets.js';
import { drain, START_OVER } from '../encoder/passes.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { asSource } from '../io/input.js';
import { type CompressFileOptions, compressFile } from '../node/compress-file.js';
import { fileInput, STANDARD_INPUT, statIfAny } from '../node/file-input.js';
import { shipmentOf } from '../node/hub-folder.js';
import { listFiles, modelAt } from '../node/model-paths.js';
import { isWrittenInPlace } from '../node/staged-output.js';
import { taskOn } from '../node/tasks.js';
import { existsError } from '../node/transaction.js';
import {
  type Command,
  type Job,
  maxErrorFlag,
  numberFlag,
  type Report,
  SAMPLES_FLAG,
  sizeFlag,
  TASK_FLAG,
  UsageError,
  type Values,
  WRITING_FLAGS,
} from './command.js';
import type { Judged } from './compress-judged.js';
import { compressJudged } from './compress-judged.js';
import { checkPipeable, isStdout, PIPE, withPath, writeStdout } from './pipes.js';
import { summaryOf } from './summary.js';
import { plural } from './text.js';
import { verdictText } from './verdict.js';

/** `model/` and `.` name their folder too, and the output goes beside it. */
function defaultOutput(input: string): string {
  if (input === PIPE) return PIPE;
  return `${/^\.{0,2}$/.test(basename(input)) ? resolve(input) : input.replace(/[\\/]+$/, '')}.tpz`;
}

function checkFlags(values: Values): void {
  const has = (name: string) => values[name] !== undefined;
  for (const [one, other] of [
    ['bits', 'size'],
    ['calibrate', 'statistics'],
    ['max-error', 'match'],
  ])
    if (has(one) && has(other)) throw new UsageError(`--${one} and --${other} exclude each other`);
  const needsSamples = ['max-error', 'match'].find(has);
  if (needsSamples && !has('calibrate'))
    throw new UsageError(`--${needsSamples} needs --calibrate`);
  if (has('as') && !TARGET_NAMES.some((name) => name === values.as))
    throw new UsageError(`--as takes ${TARGET_NAMES.join(', ')}, not "${values.as}"`);
  const needsBudget = ['calibrate', 'statistics', 'as'].find(has);
  if (needsBudget && !['bits', 'size', 'max-error', 'match'].some(has))
    throw new UsageError(`--${needsBudget} needs --bits, --size or --max-error, or --match`);
}

function optionsOf(input: string, values: Values, job: Job): CompressFileOptions {
  const [samples, statistics] = [values.calibrate, values.statistics] as (string | undefined)[];
  return {
    ...job.during('compressing'),
    bits: numberFlag(values, 'bits', 'a number above 0', (bits) => bits > 0 && bits < Infinity),
    targetBytes: sizeFlag(values, 'size'),
    keep: values.keep as string[] | undefined,
    statistics: statistics === undefined ? undefined : asSource(fileInput(statistics)),
    as: values.as as CompressFileOptions['as'],
    base: values.base as string | undefined,
    overwrite: values.force === true,
    split: sizeFlag(values, 'split'),
    alsoRead: [
      input === PIPE ? STANDARD_INPUT : input,
      ...[samples, statistics].flatMap((path) => path ?? []),
    ],
  };
}

/** With `readsBack`, what goes to standard output is also kept. */
async function writeTo(
  path: string,
  output: string,
  options: CompressFileOptions,
  readsBack = false,
) {
  if (!isStdout(output)) {
    const info = await compressFile(path, output, options);
    return { info, written: readsBack ? modelAt(output, {}) : EMPTY };
  }
  const chunks: Uint8Array[] = [];
  const info = await drain(encodeModel(listFiles(path, options).inputs, options), (chunk) => {
    if (chunk === START_OVER) return undefined;
    if (readsBack) chunks.push(chunk.bytes);
    return writeStdout(chunk.bytes, options.signal);
  });
  return { info, written: concat(chunks) };
}

async function compressAt(
  path: string,
  output: string,
  values: Values,
  options: CompressFileOptions,
  job: Job,
): Promise<Judged> {
  if (values.calibrate === undefined) {
    const files =
      values.task === undefined ? undefined : await taskOn(path, String(values.task)).files();
    const shipment = files && (await shipmentOf(path, files, options.as));
    return {
      info: (await writeTo(path, output, { ...options, shipment })).info,
      entrants: [],
      isHeldOut: false,
    };
  }
  // Calibration takes minutes, so what can't be written is refused first.
  if (!isStdout(output) && isWrittenInPlace(output) && !statIfAny(output)?.isDirectory())
    throw new UsageError('--calibrate reads its result back, so it needs an output file');
  const isTaken =
    statIfAny(output)?.isFile() ||
    (values.task !== undefined && statIfAny(join(output, 'config.json.tpz')));
  if (!isStdout(output) && !options.overwrite && isTaken) throw existsError(output);
  return compressJudged(path, output, values, options, job, (planned) =>
    writeTo(path, output, planned, true),
  );
}

export const compress: Command = {
  summary: 'Shrink a model file, or a folder of them, to IN.tpz',
  operands: ['IN'],
  flags: {
    bits: { value: 'N', help: 'lossy: store about N bits per weight; start from 5' },
    size: { value: 'SIZE', help: 'lossy: fit the whole output into a size such as 25MB' },
    'max-error': { value: 'E', help: 'lossy: keep the relative error of each output within E' },
    match: {
      value: 'RIVAL',
      help: 'lossy: be no worse than this model, or this dtype, such as q8',
    },
    calibrate: SAMPLES_FLAG,
    task: TASK_FLAG,
    statistics: {
      value: 'FILE',
      help: 'what the calibrate command saved, in place of --calibrate',
    },
    as: {
      value: 'TARGET',
      help: `restore to an ONNX model that computes in ${TARGET_NAMES.join(', ')}`,
    },
    base: { value: 'OLD.tpz', help: 'also write an update for those who hold this version' },
    keep: { value: 'GLOB', multiple: true, help: 'tensors or files that stay exact' },
    ...WRITING_FLAGS,
    split: { value: 'SIZE', help: 'write parts of at most this size, such as 20MB' },
  },

  async run([input], values, job): Promise<Report> {
    const output = String(values.output ?? defaultOutput(input));
    const usedStdout = isStdout(output);
    checkFlags(values);
    maxErrorFlag(values);
    const options = optionsOf(input, values, job);
    if (options.split && (usedStdout || options.split < SMALLEST_PART))
      throw new UsageError(`--split needs an output file, and at least ${SMALLEST_PART} bytes`);
    if (options.base && usedStdout)
      throw new UsageError('--base writes two files, so it needs an output file');
    if (usedStdout) checkPipeable(input, values.force === true);
    const startedAt = performance.now();
    const { info, entrants, isHeldOut } = await withPath(input, job, (path) =>
      compressAt(path, output, values, options, job),
    );
    const [ours, rival] = entrants.map(({ name, bytes, gzippedBytes, verdict }) => ({
      name,
      bytes,
      gzippedBytes,
      ...verdict.result,
    }));
    const check = ours && { ...entrants[0].verdict.result, heldOut: isHeldOut };
    const samples = isHeldOut
      ? plural(ours?.samples ?? 0, 'held-out sample')
      : 'the one sample, which it was fitted to';
    return {
      usedStdout,
      json: { input, output, ...info, check, rival },
      text:
        summaryOf(input, output, info, startedAt) +
        (check ? `\n\n${verdictText(samples, entrants)}` : ''),
    };
  },
};
