import type { JobOptions } from '../base/options.js';

export class UsageError extends Error {}

export interface Flag {
  /** What its value is called in the help; absent for a switch. */
  value?: string;
  short?: string;
  multiple?: boolean;
  help: string;
}

export type Values = Record<string, string | boolean | (string | boolean)[] | undefined>;

export interface Report {
  json: unknown;
  text: string;
  /** Set where stdout has carried the data, so that the report goes to stderr. */
  usedStdout?: boolean;
  /** Set where the command ran, and its answer is no. */
  failure?: string;
}

export interface Job extends JobOptions {
  /** The same, with this name for its progress. */
  during(stage: string): JobOptions;
}

export const optionsOfJob = ({ during: _, ...options }: Job): JobOptions => options;

export interface Command {
  summary: string;
  /** The last may end in `...`. */
  operands: string[];
  flags: Record<string, Flag>;
  run(operands: string[], values: Values, job: Job): Promise<Report>;
}

export const WRITING_FLAGS: Record<string, Flag> = {
  output: { value: 'OUT', short: 'o', help: 'where to write; - is standard output' },
  force: { short: 'f', help: 'replace existing files' },
  threads: { value: 'N', help: 'threads to use (default: up to 4)' },
};

/** The value of a flag, if it was given. */
export function numberFlag(
  values: Values,
  name: string,
  expected: string,
  accepts: (value: number) => boolean,
): number | undefined {
  const text = values[name];
  if (text === undefined) return undefined;
  if (String(text).trim() !== '' && accepts(Number(text))) return Number(text);
  throw new UsageError(`--${name} takes ${expected}, not "${text}"`);
}

export function sizeFlag(values: Values, name: string): number | undefined {
  const text = values[name];
  if (text === undefined) return undefined;
  const [, amount, prefix, binary] =
    /^(\d+\.?\d*|\.\d+)\s*(?:([kmg])(i?))?b?$/i.exec(String(text).trim()) ?? [];
  const size = Math.floor(
    Number(amount) *
      (binary ? 1024 : 1000) ** (prefix ? 'kmg'.indexOf(prefix.toLowerCase()) + 1 : 0) +
      1e-6,
  );
  if (size > 0) return size;
  throw new UsageError(`--${name} takes a size such as 25MB or 500KiB, not "${text}"`);
}

export const SAMPLES_FLAG: Flag = {
  value: 'SAMPLES',
  help: 'sample inputs: a .txt, .jsonl, .npz or .mjs, or a folder of .npz, .wav or pictures',
};

export const TASK_FLAG: Flag = {
  value: 'NAME',
  help: "runs transformers.js's pipeline of that name, such as text-generation",
};

export const BASE_FLAG: Flag = {
  value: 'OLD.tpz',
  multiple: true,
  help: 'what an update was made from; repeat it for a chain, oldest first',
};

export function requiredFlag(values: Values, name: string): string {
  if (values[name] === undefined) throw new UsageError(`--${name} is missing`);
  return String(values[name]);
}

export const maxErrorFlag = (values: Values) =>
  numberFlag(values, 'max-error', 'a number, 0 or more', (error) => error >= 0);
