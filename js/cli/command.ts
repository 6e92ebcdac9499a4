// What the commands have in common: their flags, and how they report.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { JobOptions } from '../base/options.js';

export class UsageError extends Error {}

export interface Report {
  json: unknown;
  text: string;
  /** Set where stdout has carried the data, so that the report goes to stderr. */
  usedStdout?: boolean;
  /** Set where the command ran, and its answer is no. */
  failure?: string;
}

export interface Subcommand<Flags = object> {
  /** Gives commander its operands, its flags and its help. */
  define(command: Command): Command;
  /** Each is a line of flags and operands, after a comment. */
  examples: Record<string, string>;
  run(operands: string[], flags: Flags, options: JobOptions): Promise<Report>;
}

export interface WritingFlags {
  output?: string;
  force?: boolean;
}

export const numberThat =
  (expected: string, accepts: (value: number) => boolean) => (text: string) => {
    if (text.trim() !== '' && accepts(Number(text))) return Number(text);
    throw new InvalidArgumentError(`It takes ${expected}.`);
  };

export function size(text: string): number {
  const [, amount, prefix, binary] =
    /^(\d+\.?\d*|\.\d+)\s*(?:([kmg])(i?))?b?$/i.exec(text.trim()) ?? [];
  const power = prefix ? 'kmg'.indexOf(prefix.toLowerCase()) + 1 : 0;
  const bytes = Math.floor(Number(amount) * (binary ? 1024 : 1000) ** power + 1e-6);
  if (bytes > 0) return bytes;
  throw new InvalidArgumentError('It takes a size such as 25MB or 500KiB.');
}

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

export const errorLimit = numberThat('a number, 0 or more', (error) => error >= 0);

export const SAMPLES_HELP =
  'sample inputs: a .txt, .csv, .tsv, .jsonl, .npz or .mjs, or a folder of .npz, .wav or pictures';

export const taskOption = () =>
  new Option(
    '--task <NAME>',
    "run transformers.js's pipeline of that name, such as text-generation",
  );

export const baseOption = () =>
  new Option(
    '--base <OLD.tpz>',
    'what an update was made from; repeat it for a chain, oldest first',
  ).argParser(repeated);

export const threadsOption = (help = 'threads to use (default: up to 4)') =>
  new Option('--threads <N>', help).argParser(
    numberThat('a whole number from 1 to 256', (n) => Number.isInteger(n) && n >= 1 && n <= 256),
  );

export const withWritingFlags = (
  command: Command,
  output = 'where to write; - is standard output',
) =>
  command
    .option('-o, --output <OUT>', output)
    .option('-f, --force', 'replace existing files')
    .addOption(threadsOption());
