// A range of the original, from only the frames that it covers. A page loads this when it asks for one.
import { MIB } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { openChain } from '../container/open-base.js';
import { SeekableTpz } from '../container/seekable-tpz.js';
import { toInput, urlInput } from '../io/input.js';
import { changedError } from '../io/trouble.js';
import type { Version } from './store.js';

const BYTES_AT_ONCE = 8 * MIB;

export async function* readRange(
  { url, version, job }: { url: URL; version?: Version; job: JobOptions },
  length: number | undefined,
  { start, end }: { start: number; end: number },
): AsyncGenerator<Uint8Array> {
  const { files = [] } = version ?? {};
  const input = version ? toInput(files[files.length - 1]) : urlInput(url, true);
  const tpz = await SeekableTpz.at(input, job);
  try {
    tpz.base = await openChain(files.slice(0, -1), job);
    if (tpz.size !== length) throw changedError(url);
    for (let at = start; at < end; at += BYTES_AT_ONCE)
      yield (await tpz.read(at, Math.min(BYTES_AT_ONCE, end - at))).slice();
  } finally {
    await tpz.close();
  }
}
