#!/usr/bin/env node
import { parseArgs } from 'node:util';
import { messageOf, TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { packageVersion } from '../node/version.js';
import { calibrate } from './calibrate.js';
import { check } from './check.js';
import { type Command, numberFlag, UsageError } from './command.js';
import { compare } from './compare.js';
import { compress } from './compress.js';
import { decompress } from './decompress.js';
import { COMMON_FLAGS, helpFor, overview } from './help.js';
import { inspect } from './inspect.js';
import { writeStdout } from './pipes.js';
import { ProgressBar } from './progress.js';
import { printable } from './text.js';
import { verify } from './verify.js';

const COMMANDS = new Map<string, Command>(
  Object.entries({ compress, decompress, calibrate, check, inspect, verify, compare }),
);

const bar = new ProgressBar();
const interrupt = new AbortController();

/** The report has said all but the verdict. */
class Refusal extends Error {}

function tell(line: string): void {
  bar.clear();
  process.stderr.write(`${line}\n`);
}

function parse({ flags }: Command, args: string[]) {
  const options = Object.fromEntries(
    Object.entries({ ...flags, ...COMMON_FLAGS }).map(
      ([name, { value, short, multiple = false }]) => [
        name,
        {
          type: value ? ('string' as const) : ('boolean' as const),
          multiple,
          ...(short && { short }),
        },
      ],
    ),
  );
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error).replace(/\.\s.*/s, ''));
  }
}

async function run([name, ...args]: string[]): Promise<void> {
  if (name === undefined) throw new UsageError('name a command');
  if (['--help', '-h', 'help'].includes(name)) return writeStdout(`${overview(COMMANDS)}\n`);
  if (['--version', '-v'].includes(name)) return writeStdout(`${packageVersion()}\n`);
  const command = COMMANDS.get(name);
  if (!command) throw new UsageError(`there is no command "${name}"`);
  const { values, positionals } = parse(command, args);
  if (values.help) return writeStdout(`${helpFor(name, command)}\n`);
  const spare = positionals.length - command.operands.length;
  if (spare < 0 || (spare > 0 && !command.operands.at(-1)?.endsWith('...')))
    throw new UsageError(`${name} takes ${command.operands.join(' and ')}`);

  const options: JobOptions = {
    threads: numberFlag(
      values,
      'threads',
      'a whole number from 1 to 256',
      (n) => Number.isInteger(n) && n >= 1 && n <= 256,
    ),
    signal: interrupt.signal,
    onProgress: (progress) => bar.update(name, progress),
    onWarning: ({ message }) => tell(`warning: ${printable(message)}`),
  };
  const during = (stage: string): JobOptions => ({
    ...options,
    onProgress: (progress) => bar.update(stage, progress),
  });
  const { json, text, usedStdout, failure } = await command.run(positionals, values, {
    ...options,
    during,
  });
  // JSON leaves some control characters bare.
  const report = values.json
    ? JSON.stringify(json, null, 2).split('\n').map(printable).join('\n')
    : text;
  bar.clear();
  if (usedStdout) tell(report);
  else await writeStdout(`${report}\n`);
  if (failure) throw new Refusal(failure);
}

function exitStatusOf(error: unknown, args: string[]): number {
  if (interrupt.signal.aborted) return 1;
  if (error instanceof UsageError) {
    const command = COMMANDS.get(args[0]);
    tell(
      `tensorpress: ${printable(error.message)}\n\n${command ? helpFor(args[0], command) : overview(COMMANDS)}`,
    );
    return 2;
  }
  if (error instanceof Refusal) {
    tell(`tensorpress: ${printable(error.message)}`);
    return 1;
  }
  const known = error instanceof TensorpressError;
  // The reader of a pipe, such as `head`, has seen enough.
  if (known && (error.cause as NodeJS.ErrnoException | undefined)?.code === 'EPIPE') return 1;
  const message = printable(messageOf(error));
  tell(
    args.includes('--json')
      ? JSON.stringify({ error: { code: known ? error.code : 'IO', message } })
      : `tensorpress: ${message}${known ? ` (${error.code})` : ''}`,
  );
  return 1;
}

async function main(args: string[]): Promise<void> {
  // The job is stopped first, so that it can remove its temporary files. A second signal ends it.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.once(signal, () => interrupt.abort(signal));
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {}); // Writes report their own.
  process.exitCode = await run(args).then(
    () => 0,
    (error) => exitStatusOf(error, args),
  );
  bar.clear();
  // Windows can't raise SIGHUP, and has no status for a signal.
  if (interrupt.signal.aborted && process.platform !== 'win32')
    process.kill(process.pid, interrupt.signal.reason);
}

void main(process.argv.slice(2));
