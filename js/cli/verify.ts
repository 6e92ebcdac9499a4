import { restoreInto } from '../node/decompress-file.js';
import { BASE_FLAG, type Command } from './command.js';
import { listOperand } from './pipes.js';
import { formatBytes, formatPace, printable } from './text.js';

export const verify: Command = {
  summary: 'Check a .tpz without writing anything',
  operands: ['IN'],
  flags: { base: BASE_FLAG },

  async run([input], values, job) {
    let id: string | undefined;
    const onId = (found: string) => {
      id = found;
    };
    const options = { ...job, base: values.base as string[] | undefined, onId };
    const { inputs } = listOperand(input, options);
    const startedAt = performance.now();
    const result = await restoreInto({ write: async () => {} }, inputs, options);
    return {
      json: { input, ok: true, ...result, id },
      text: `${printable(input)}: OK, restores ${formatBytes(result.originalBytes)}, ${result.lossless ? 'lossless' : 'lossy'}, ${id ? `id ${id}, ` : ''}${formatPace(result.originalBytes, startedAt)}`,
    };
  },
};
