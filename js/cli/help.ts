import type { Command, Flag } from './command.js';
import { formatTable } from './text.js';

export const COMMON_FLAGS: Record<string, Flag> = {
  json: { help: 'print the result as JSON' },
  help: { short: 'h', help: 'show this help' },
};

export function overview(commands: Map<string, Command>): string {
  const rows = [...commands].map(([name, { operands, summary }]) => [
    '',
    `${name} ${operands.join(' ')}`,
    summary,
  ]);
  return `Usage: tensorpress COMMAND [options]

${formatTable(rows, 3)}

IN is a file, a folder, or - for standard input.
Run tensorpress COMMAND --help for its options.`;
}

export function helpFor(name: string, { operands, summary, flags }: Command): string {
  const rows = Object.entries({ ...flags, ...COMMON_FLAGS }).map(
    ([flag, { short, value = '', help }]) => [
      '',
      `${short ? `-${short},` : '   '} --${flag} ${value}`,
      help,
    ],
  );
  return `Usage: tensorpress ${name} ${operands.join(' ')} [options]\n\n${summary}.\n\n${formatTable(rows, 3)}`;
}
