import { basename, resolve } from 'node:path';
import { encodeModel } from '../encoder/encode-model.js';
import { drain, START_OVER } from '../encoder/passes.js';
import { SMALLEST_PART } from '../encoder/write/container-writer.js';
import { bitsPerWeight, type ModelInfo } from '../model/describe.js';
import { type CompressFileOptions, compressFile } from '../node/compress-file.js';
import { STANDARD_INPUT } from '../node/file-input.js';
import { listFiles } from '../node/model-paths.js';
import { calibrate } from './calibrate.js';
import {
  type Command,
  numberFlag,
  sizeFlag,
  UsageError,
  type Values,
  WRITING_FLAGS,
} from './command.js';
import { tensorTable } from './inspect.js';
import { checkPipeable, isStdout, PIPE, withPath, writeStdout } from './pipes.js';
import { formatBytes, formatChange, formatPace, formatTable, plural, printable } from './text.js';

const SHOWN = 5;

/** `model/` and `.` name their folder too, and the output goes beside it. */
function defaultOutput(input: string): string {
  if (input === PIPE) return PIPE;
  return `${/^\.{0,2}$/.test(basename(input)) ? resolve(input) : input.replace(/[\\/]+$/, '')}.tpz`;
}

function budgetOf(values: Values) {
  const given = ['bits', 'size', 'max-error'].filter((name) => values[name] !== undefined);
  if (given.length > 1) throw new UsageError(`--${given[0]} and --${given[1]} exclude each other`);
  if (given.length === 0 && values.calibrate)
    throw new UsageError('--calibrate needs --bits, --size or --max-error');
  if (given[0] === 'max-error' && !values.calibrate)
    throw new UsageError('--max-error needs --calibrate');
  return {
    bits: numberFlag(values, 'bits', 'a number above 0', (bits) => bits > 0 && bits < Infinity),
    targetBytes: sizeFlag(values, 'size'),
    maxError: numberFlag(values, 'max-error', 'a number, 0 or more', (error) => error >= 0),
    keep: values.keep as string[] | undefined,
    samples: values.calibrate as string | undefined,
  };
}

function summaryOf(output: string, info: ModelInfo, startedAt: number): string {
  const quantized = info.tensors.filter(({ snrDb }) => snrDb !== undefined);
  const kind = info.lossless
    ? 'lossless'
    : `lossy, ${bitsPerWeight(quantized).toFixed(2)} bits per weight`;
  const line = `${printable(output)}: ${formatChange(info.originalBytes, info.storedBytes)}, ${kind}, ${formatPace(info.originalBytes, startedAt)}`;
  const worst = quantized.sort((a, b) => Number(a.snrDb) - Number(b.snrDb)).slice(0, SHOWN);
  const exact = info.tensors
    .filter(({ exactBecause }) => exactBecause)
    .sort((a, b) => b.originalBytes - a.originalBytes);
  const reasons = exact
    .slice(0, SHOWN)
    .map(({ name, originalBytes, exactBecause = '' }) => [
      name,
      exactBecause,
      formatBytes(originalBytes),
    ]);
  return [
    line,
    worst.length > 0 &&
      `${quantized.length} of ${plural(info.tensors.length, 'tensor')} were quantized. The worst:\n${tensorTable(info, worst)}`,
    exact.length > 0 &&
      `Left exact${exact.length > SHOWN ? `, the largest of ${exact.length} (inspect lists all)` : ''}:\n${formatTable([['tensor', 'because', 'size'], ...reasons], 2)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export const compress: Command = {
  summary: 'Shrink a model file, or a folder of them, to IN.tpz',
  operands: ['IN'],
  flags: {
    bits: { value: 'N', help: 'lossy: store about N bits per weight; start from 5' },
    size: { value: 'SIZE', help: 'lossy: fit the whole output into a size such as 25MB' },
    'max-error': {
      value: 'E',
      help: 'lossy: the smallest file whose outputs stay within relative error E',
    },
    calibrate: { value: 'FILE', help: 'an .npz of sample inputs, to tune an ONNX model with' },
    keep: { value: 'GLOB', multiple: true, help: 'tensors or files that stay exact' },
    ...WRITING_FLAGS,
    split: { value: 'SIZE', help: 'write parts of at most this size, such as 20MB' },
  },

  async run([input], values, job) {
    const output = String(values.output ?? defaultOutput(input));
    const usedStdout = isStdout(output);
    const { maxError, samples, ...budget } = budgetOf(values);
    let options: CompressFileOptions = {
      ...job,
      ...budget,
      overwrite: values.force === true,
      split: sizeFlag(values, 'split'),
      alsoRead: [input === PIPE ? STANDARD_INPUT : input, ...(samples ? [samples] : [])],
    };
    if (options.split && (usedStdout || options.split < SMALLEST_PART)) {
      throw new UsageError(`--split needs an output file, and at least ${SMALLEST_PART} bytes`);
    }
    if (usedStdout) checkPipeable(input, values.force === true);
    const startedAt = performance.now();
    const result = await withPath(input, job, async (path) => {
      if (samples) {
        const plan = await calibrate(path, samples, {
          ...job,
          ...budget,
          maxError,
          split: options.split,
        });
        options = { ...options, bits: undefined, targetBytes: undefined, plan };
      }
      if (!usedStdout) return compressFile(path, output, options);
      return drain(
        encodeModel(listFiles(path, job).inputs, options),
        (chunk) => chunk === START_OVER || writeStdout(chunk.bytes, job.signal),
      );
    });
    return {
      usedStdout,
      json: { input, output, ...result },
      text: summaryOf(output, result, startedAt),
    };
  },
};
