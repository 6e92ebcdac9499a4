// `-` as input and as output.
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ioError } from '../errors.js';
import { toInput } from '../io/input.js';
import { abortable } from '../io/platform.js';
import type { ModelInput } from '../model/inputs.js';
import { failedTo, webStreamOf } from '../node/file-input.js';
import { isFolder, type Listing, listFiles } from '../node/model-paths.js';
import type { JobOptions } from '../options.js';
import { UsageError } from './command.js';

export const PIPE = '-';

/** For commands that read front to back. */
export async function listOperand(operand: string, options: JobOptions): Promise<Listing> {
  if (operand !== PIPE) return listFiles(operand, options);
  return { inputs: new Map([['', toInput(webStreamOf(process.stdin))]]), paths: [] };
}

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
    await pipeline(process.stdin, createWriteStream(path), { signal }).catch(
      failedTo('hold standard input'),
    );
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
  return withPath(operand, options, async (path) => {
    const { inputs } = await listFiles(path, options);
    return work(inputs.get('') ?? Object.fromEntries(inputs));
  });
}

export async function checkPipeable(input: string, force: boolean): Promise<void> {
  if (input !== PIPE && (await isFolder(input)))
    throw new UsageError("a folder can't go to standard output");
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
