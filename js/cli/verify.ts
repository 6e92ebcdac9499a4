import { restoreInto } from '../node/decompress-file.js';
import type { Command } from './command.js';
import { listOperand } from './pipes.js';
import { formatBytes, formatPace, printable } from './text.js';

export const verify: Command = {
  summary: 'Check a .tpz without writing anything',
  operands: ['IN'],
  flags: {},

  async run([input], _, options) {
    const { inputs } = listOperand(input, options);
    const startedAt = performance.now();
    const result = await restoreInto({ write: async () => {} }, inputs, options);
    return {
      json: { input, ok: true, ...result },
      text: `${printable(input)}: OK, restores ${formatBytes(result.originalBytes)}, ${result.lossless ? 'lossless' : 'lossy'}, ${formatPace(result.originalBytes, startedAt)}`,
    };
  },
};
