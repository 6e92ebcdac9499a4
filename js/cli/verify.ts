import { restoreInto } from '../node/decompress-file.js';
import { formatBytes, formatPace, printable } from '../report/text.js';
import { baseOption, type Subcommand } from './command.js';
import { listOperand } from './pipes.js';

export const verify: Subcommand<{ base?: string[] }> = {
  define: (command) =>
    command
      .description('Check a .tpz without writing anything')
      .argument('<IN>')
      .addOption(baseOption()),
  examples: { 'before an upload': 'model.onnx.tpz' },

  async run([input], { base }, job) {
    let id: string | undefined;
    const onId = (found: string) => {
      id = found;
    };
    const options = { ...job, base, onId };
    const listing = listOperand(input, options);
    const startedAt = performance.now();
    const result = await restoreInto({ write: async () => {} }, listing, options);
    return {
      json: { input, ok: true, ...result, id },
      text: `${printable(input)}: OK, restores ${formatBytes(result.originalBytes)}, ${result.lossless ? 'lossless' : 'lossy'}, ${id ? `id ${id}, ` : ''}${formatPace(result.originalBytes, startedAt)}`,
    };
  },
};
