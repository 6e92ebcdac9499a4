import { UPDATE_SUFFIX, withoutTpz } from '../container/open-files.js';
import { restoreInto, restoreListing } from '../node/decompress-file.js';
import { BASE_FLAG, type Command, UsageError, WRITING_FLAGS } from './command.js';
import { checkPipeable, isStdout, listOperand, PIPE, writeStdout } from './pipes.js';
import { formatBytes, formatPace, printable } from './text.js';

function defaultOutput(input: string): string {
  if (input === PIPE) return PIPE;
  const name = input.replace(/[\\/]+$/, '').replace(UPDATE_SUFFIX, '');
  if (withoutTpz(name) === name)
    throw new UsageError(`${input} does not end in .tpz: name the output with -o`);
  return withoutTpz(name);
}

export const decompress: Command = {
  summary: 'Restore a .tpz, or a folder of them',
  operands: ['IN'],
  flags: { base: BASE_FLAG, ...WRITING_FLAGS },

  async run([input], values, job) {
    const options = { ...job, base: values.base as string[] | undefined };
    const overwrite = values.force === true;
    const listing = listOperand(input, options);
    const output = String(values.output ?? defaultOutput(input));
    const usedStdout = isStdout(output);
    if (usedStdout) checkPipeable(input, overwrite);
    const startedAt = performance.now();
    const result = usedStdout
      ? await restoreInto(
          { write: (_, bytes) => writeStdout(bytes, options.signal) },
          listing.inputs,
          options,
        )
      : await restoreListing(listing, output, { ...options, overwrite });
    const verdict = result.lossless
      ? 'the original, byte for byte'
      : 'lossy: not the original, its weights were quantized';
    return {
      usedStdout,
      json: { input, output, ...result },
      text: `${printable(output)}: ${formatBytes(result.originalBytes)}, ${verdict} (${formatPace(result.originalBytes, startedAt)})`,
    };
  },
};
