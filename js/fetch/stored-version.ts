// Reads a version that is at hand.
import type { JobOptions } from '../base/options.js';
import { StreamReader } from '../container/stream-reader.js';
import { bodyReaderOf } from '../io/chunk-reader.js';
import { Input, type Opened } from '../io/input.js';
import { StreamSource } from '../io/stream-source.js';
import type { Version } from './store.js';

export function openVersion({ files }: Version, { signal }: JobOptions): Opened {
  const latest = files[files.length - 1];
  return {
    source: new StreamSource(bodyReaderOf(latest), signal),
    expectedSize: latest.size,
    base: files.length > 1 ? files.slice(0, -1) : undefined,
  };
}

/** Decodes a .tpz to its end, and so checks every frame and seal. */
export async function verify(input: Input, job: JobOptions): Promise<void> {
  for await (const _ of (await StreamReader.open(input, job)).restore());
}

export const verifyVersion = (version: Version, job: JobOptions) =>
  verify(new Input(async () => openVersion(version, job)), { ...job, onProgress: undefined });
