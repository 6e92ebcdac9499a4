import { basename, resolve } from 'node:path';
import { SMALLEST_PART } from '../container/writer.js';
import { encodeInto } from '../model/encode-model.js';
import { type CompressFileOptions, compressFile } from '../node/compress-file.js';
import { listFiles } from '../node/model-paths.js';
import { type Command, sizeFlag, UsageError, WRITING_FLAGS } from './command.js';
import { checkPipeable, PIPE, withPath, writeStdout } from './pipes.js';
import { formatChange, formatPace, printable } from './text.js';

/** `model/` and `.` name their folder too, and the output goes beside it. */
function defaultOutput(input: string): string {
  if (input === PIPE) return PIPE;
  return `${/^\.{0,2}$/.test(basename(input)) ? resolve(input) : input.replace(/[\\/]+$/, '')}.tpz`;
}

export const compress: Command = {
  summary: 'Shrink a model file, or a folder of them, to IN.tpz',
  operands: ['IN'],
  flags: {
    ...WRITING_FLAGS,
    split: { value: 'SIZE', help: 'write parts of at most this size, such as 20MB' },
  },

  async run([input], values, job) {
    const output = String(values.output ?? defaultOutput(input));
    const usedStdout = output === PIPE;
    const options: CompressFileOptions = {
      ...job,
      overwrite: values.force === true,
      split: sizeFlag(values, 'split'),
    };
    if (options.split && (usedStdout || options.split < SMALLEST_PART)) {
      throw new UsageError(`--split needs an output file, and at least ${SMALLEST_PART} bytes`);
    }
    if (usedStdout) await checkPipeable(input, values.force === true);
    const startedAt = performance.now();
    const result = await withPath(input, job, async (path) => {
      if (!usedStdout) return compressFile(path, output, options);
      return encodeInto(
        ({ bytes }) => writeStdout(bytes, job.signal),
        (await listFiles(path, job)).inputs,
        options,
      );
    });
    const { originalBytes, storedBytes } = result;
    return {
      usedStdout,
      json: { input, output, ...result },
      text: `${printable(output)}: ${formatChange(originalBytes, storedBytes)}, lossless, ${formatPace(originalBytes, startedAt)}`,
    };
  },
};
