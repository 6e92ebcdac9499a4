import { basename, resolve } from 'node:path';
import { tune } from '../api/tune.js';
import { concat } from '../base/bytes.js';
import type { Files, Source } from '../base/options.js';
import { encodeModel } from '../encoder/encode-model.js';
import { drain, START_OVER } from '../encoder/passes.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { asSource } from '../io/input.js';
import { type CompressFileOptions, compressFile, externalDataOf } from '../node/compress-file.js';
import { Evidence } from '../node/evidence.js';
import { fileInput, STANDARD_INPUT, statIfAny } from '../node/file-input.js';
import { listFiles, modelAt } from '../node/model-paths.js';
import { isWrittenInPlace } from '../node/staged-output.js';
import { existsError } from '../node/transaction.js';
import { worstErrorIn } from '../tuning/judge.js';
import { checkTable } from './check.js';
import {
  type Command,
  type Job,
  maxErrorFlag,
  numberFlag,
  type Report,
  SAMPLES_FLAG,
  sizeFlag,
  UsageError,
  type Values,
  WRITING_FLAGS,
} from './command.js';
import { checkPipeable, isStdout, PIPE, withPath, writeStdout } from './pipes.js';
import { summaryOf } from './summary.js';
import { plural } from './text.js';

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
  ])
    if (has(one) && has(other)) throw new UsageError(`--${one} and --${other} exclude each other`);
  if (has('max-error') && !has('calibrate')) throw new UsageError('--max-error needs --calibrate');
  if (has('as') && values.as !== 'int8')
    throw new UsageError(`--as takes int8, not "${values.as}"`);
  const needsBudget = ['calibrate', 'statistics', 'as'].find(has);
  if (needsBudget && !['bits', 'size', 'max-error'].some(has))
    throw new UsageError(`--${needsBudget} needs --bits, --size or --max-error`);
}

function optionsOf(input: string, values: Values, job: Job): CompressFileOptions {
  const [samples, statistics] = [values.calibrate, values.statistics] as (string | undefined)[];
  return {
    ...job.during('compressing'),
    bits: numberFlag(values, 'bits', 'a number above 0', (bits) => bits > 0 && bits < Infinity),
    targetBytes: sizeFlag(values, 'size'),
    keep: values.keep as string[] | undefined,
    statistics: statistics === undefined ? undefined : asSource(fileInput(statistics)),
    as: values.as as 'int8' | undefined,
    base: values.base as string | undefined,
    overwrite: values.force === true,
    split: sizeFlag(values, 'split'),
    alsoRead: [
      input === PIPE ? STANDARD_INPUT : input,
      ...[samples, statistics].flatMap((path) => path ?? []),
    ],
  };
}

/** `onChunk` sees what goes to standard output. */
function compressTo(
  path: string,
  output: string,
  options: CompressFileOptions,
  onChunk?: (bytes: Uint8Array) => void,
) {
  if (!isStdout(output)) return compressFile(path, output, options);
  return drain(encodeModel(listFiles(path, options).inputs, options), (chunk) => {
    if (chunk === START_OVER) return undefined;
    onChunk?.(chunk.bytes);
    return writeStdout(chunk.bytes, options.signal);
  });
}

async function compressCalibrated(
  path: string,
  output: string,
  values: Values,
  given: CompressFileOptions,
  job: Job,
) {
  // Calibration takes minutes, so what can't be written or converted is refused first.
  if (!isStdout(output) && isWrittenInPlace(output) && !statIfAny(output)?.isDirectory())
    throw new UsageError('--calibrate reads its result back, so it needs an output file');
  if (!isStdout(output) && !given.overwrite && statIfAny(output)?.isFile())
    throw existsError(output);
  const evidence = await Evidence.open(path, String(values.calibrate), job);
  const { statistics, heldOut } = await evidence.calibrate(job.during('calibrating'));
  let options = { ...given, statistics };
  const maxError = maxErrorFlag(values);
  // Warnings come once, from the compression that follows.
  const quiet = { signal: job.signal };
  if (maxError !== undefined) {
    const companions = [...(await externalDataOf(path, job))].map(
      ([name, file]) => [name, fileInput(file)] as const,
    );
    const model = Object.fromEntries(
      [...listFiles(path, {}).inputs, ...companions].map(([name, input]) => [
        name,
        asSource(input),
      ]),
    ) as Files<Source>;
    const { base: _, ...settings } = options;
    const plan = await tune(model, {
      ...settings,
      ...job.during('searching'),
      onWarning: undefined,
      maxError,
      keepsProportions: true,
      evaluate: async (candidate) => worstErrorIn(await evidence.check(candidate, quiet, heldOut)),
    });
    options = { ...options, bits: undefined, targetBytes: undefined, plan };
  }
  const chunks: Uint8Array[] = [];
  const info = await compressTo(path, output, options, (bytes) => chunks.push(bytes));
  const result = await evidence.check(
    chunks.length > 0 ? concat(chunks) : modelAt(output, {}),
    quiet,
    heldOut,
  );
  return { info, check: { ...result, heldOut: heldOut.length > 0 } };
}

export const compress: Command = {
  summary: 'Shrink a model file, or a folder of them, to IN.tpz',
  operands: ['IN'],
  flags: {
    bits: { value: 'N', help: 'lossy: store about N bits per weight; start from 5' },
    size: { value: 'SIZE', help: 'lossy: fit the whole output into a size such as 25MB' },
    'max-error': { value: 'E', help: 'lossy: keep the relative error of each output within E' },
    calibrate: SAMPLES_FLAG,
    statistics: {
      value: 'FILE',
      help: 'what the calibrate command saved, in place of --calibrate',
    },
    as: { value: 'int8', help: 'restore to an ONNX model that computes in int8' },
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
    const { info, check } = await withPath(input, job, async (path) =>
      values.calibrate
        ? compressCalibrated(path, output, values, options, job)
        : { info: await compressTo(path, output, options), check: undefined },
    );
    const samples = check?.heldOut
      ? plural(check.samples, 'held-out sample')
      : 'the one sample, which it was fitted to';
    return {
      usedStdout,
      json: { input, output, ...info, check },
      text:
        summaryOf(input, output, info, startedAt) +
        (check ? `\n\nOn ${samples}:\n${checkTable([check])}` : ''),
    };
  },
};
