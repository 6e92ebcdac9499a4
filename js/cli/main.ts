#!/usr/bin/env node
import { type Command, CommanderError, program } from 'commander';
import { messageOf, TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { packageVersion } from '../node/version.js';
import { printable } from '../report/text.js';
import { calibrate } from './calibrate.js';
import { check } from './check.js';
import { type Subcommand, UsageError } from './command.js';
import { compare } from './compare.js';
import { compress } from './compress.js';
import { decompress } from './decompress.js';
import { inspect } from './inspect.js';
import { writeStdout } from './pipes.js';
import { ProgressBar } from './progress.js';
import { run as runModel } from './run.js';
import { verify } from './verify.js';

const COMMANDS: Record<string, Subcommand<never>> = {
  compress,
  decompress,
  calibrate,
  check,
  run: runModel,
  inspect,
  verify,
  compare,
};

const bar = new ProgressBar();
const interrupt = new AbortController();

/** The report has said all but the verdict. */
class Refusal extends Error {}

function tell(line: string): void {
  bar.clear();
  process.stderr.write(`${line}\n`);
}

function examplesText(name: string, examples: Subcommand['examples']): string {
  const lines = Object.entries(examples).map(
    ([what, words]) => `  # ${what}\n  tensorpress ${name} ${words}`,
  );
  return `\nExamples:\n${lines.join('\n')}`;
}

function define(): Command {
  program
    .name('tensorpress')
    .description('Shrinks a neural network for the web, streams it back, and runs it.')
    .version(packageVersion(), '-v, --version')
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        tell(
          `tensorpress: ${text
            .replace(/^error: /, '')
            .trim()
            .split('\n')
            .map(printable)
            .join(' ')}`,
        ),
    })
    .showHelpAfterError('Add --help for the flags and examples.')
    .addHelpText('after', examplesText('compress', compress.examples));
  for (const [name, subcommand] of Object.entries(COMMANDS)) {
    const command = subcommand.define(program.command(name));
    command
      .option('--json', 'print the result as JSON')
      .addHelpText('after', examplesText(name, subcommand.examples))
      .action(() => run(name, subcommand, command));
  }
  return program;
}

async function run(name: string, subcommand: Subcommand<never>, command: Command): Promise<void> {
  const flags = command.opts<{ threads?: number; json?: boolean }>();
  const options: JobOptions = {
    threads: flags.threads,
    signal: interrupt.signal,
    onProgress: (progress) => bar.update({ stage: name, ...progress }),
    onWarning: ({ message }) => tell(`warning: ${printable(message)}`),
  };
  const { json, text, usedStdout, failure } = await subcommand.run(
    command.args,
    flags as never,
    options,
  );
  // JSON leaves some control characters bare.
  const report = flags.json
    ? JSON.stringify(json, null, 2).split('\n').map(printable).join('\n')
    : text;
  bar.clear();
  if (usedStdout) tell(report);
  else await writeStdout(`${report}\n`);
  if (failure) throw new Refusal(failure);
}

function exitStatusOf(error: unknown, args: string[]): number {
  if (interrupt.signal.aborted) return 1;
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof UsageError) {
    tell(`tensorpress: ${printable(error.message)}\nAdd --help for the flags and examples.`);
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
  process.exitCode = await define()
    .parseAsync(args, { from: 'user' })
    .then(
      () => 0,
      (error) => exitStatusOf(error, args),
    );
  bar.clear();
  // Windows can't raise SIGHUP, and has no status for a signal.
  if (interrupt.signal.aborted && process.platform !== 'win32')
    process.kill(process.pid, interrupt.signal.reason);
}

void main(process.argv.slice(2));
