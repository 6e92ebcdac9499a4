// `-` as input and as output.
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { invalid, ioError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { toInput } from '../io/input.js';
import { abortable } from '../io/platform.js';
import type { ModelInput } from '../model/inputs.js';
import {
  checkUnchanged,
  failedTo,
  identityOf,
  STANDARD_INPUT,
  STANDARD_OUTPUT,
  statIfAny,
} from '../node/file-input.js';
import { isFolder, type Listing, laterPartsOf, listFiles, modelAt } from '../node/model-paths.js';
import { UsageError } from './command.js';

export const PIPE = '-';

/** For commands that read front to back. */
export function listOperand(operand: string, options: JobOptions): Listing {
  if (operand !== PIPE) return listFiles(operand, options);
  return { inputs: new Map([['', toInput(process.stdin)]]), paths: new Map() };
}

function isSameFile(a: string | number, b: string | number): boolean {
  const [first, second] = [statIfAny(a), statIfAny(b)];
  // On Windows, a console or a pipe has no identity.
  return (
    first !== undefined &&
    second !== undefined &&
    first.ino !== 0n &&
    identityOf(first) === identityOf(second)
  );
}

/** Under any name, such as /dev/stdout. */
export const isStdout = (output: string) =>
  output === PIPE || (output !== devNull && isSameFile(output, STANDARD_OUTPUT));

/** For commands that seek. Standard input goes to a temporary file, which keeps memory small. */
export async function withPath<T>(
  operand: string,
  { signal }: JobOptions,
  work: (path: string) => Promise<T>,
): Promise<T> {
  if (operand !== PIPE) return work(operand);
  const folder = await mkdtemp(join(tmpdir(), 'tensorpress-')).catch(
    failedTo('hold standard input'),
  );
  try {
    const path = join(folder, 'stdin');
    const before = statIfAny(STANDARD_INPUT);
    await pipeline(process.stdin, createWriteStream(path), { signal }).catch(
      failedTo('hold standard input'),
    );
    if (before) checkUnchanged('standard input', before, statIfAny(STANDARD_INPUT));
    return await work(path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function withModel<T>(
  operand: string,
  options: JobOptions,
  work: (model: ModelInput) => Promise<T>,
): Promise<T> {
  return withPath(operand, options, (path) => work(modelAt(path, options)));
}

export function checkPipeable(input: string, force: boolean): void {
  if (input !== PIPE && isFolder(input))
    throw new UsageError("a folder can't go to standard output");
  const read = input === PIPE ? [STANDARD_INPUT] : [input, ...laterPartsOf(input)];
  if (
    statIfAny(STANDARD_OUTPUT)?.isFile() &&
    read.some((file) => isSameFile(file, STANDARD_OUTPUT))
  )
    throw invalid('standard output is the input, which is never overwritten');
  if (process.stdout.isTTY && !force)
    throw new UsageError('standard output is a terminal: redirect it, or use -o');
}

export function writeStdout(bytes: Uint8Array | string, signal?: AbortSignal): Promise<void> {
  const written = new Promise<void>((resolve, reject) => {
    process.stdout.write(bytes, (error) =>
      error ? reject(ioError('cannot write to standard output', error)) : resolve(),
    );
  });
  return abortable(written, signal);
}
