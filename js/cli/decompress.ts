import { UPDATE_SUFFIX, withoutTpz } from '../container/open-files.js';
import { restoreInto, restoreListing } from '../node/decompress-file.js';
import { formatBytes, formatPace, printable } from '../report/text.js';
import {
  baseOption,
  type Subcommand,
  UsageError,
  type WritingFlags,
  withWritingFlags,
} from './command.js';
import { checkPipeable, isStdout, listOperand, PIPE, writeStdout } from './pipes.js';

function defaultOutput(input: string): string {
  if (input === PIPE) return PIPE;
  const name = input.replace(/[\\/]+$/, '').replace(UPDATE_SUFFIX, '');
  if (withoutTpz(name) === name)
    throw new UsageError(`${input} does not end in .tpz: name the output with -o`);
  return withoutTpz(name);
}

export const decompress: Subcommand<WritingFlags & { base?: string[] }> = {
  define: (command) =>
    withWritingFlags(command)
      .description('Restore a .tpz, or a folder of them')
      .argument('<IN>')
      .addOption(baseOption()),
  examples: {
    'writes model.onnx': 'model.onnx.tpz',
    'a folder of updates': 'new/ --base old/ -o model/',
  },

  async run([input], flags, job) {
    const options = { ...job, base: flags.base };
    const overwrite = flags.force === true;
    const listing = listOperand(input, options);
    const output = flags.output ?? defaultOutput(input);
    const usedStdout = isStdout(output);
    if (usedStdout) checkPipeable(input, overwrite);
    const startedAt = performance.now();
    const result = usedStdout
      ? await restoreInto(
          { write: (_, bytes) => writeStdout(bytes, options.signal) },
          listing,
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
