// A range of the original, from only the frames that it covers. A page loads this when it asks for one.
import { MIB } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { openChain } from '../container/open-base.js';
import { SeekableTpz } from '../container/seekable-tpz.js';
import { type Input, urlInput } from '../io/input.js';
import { changedError } from '../io/trouble.js';
import type { PackedCache } from './packed-cache.js';

const BYTES_AT_ONCE = 8 * MIB;

export async function* readRange(
  { url, input, cache, job }: { url: URL; input: Input; cache?: PackedCache; job: JobOptions },
  length: number | undefined,
  { start, end }: { start: number; end: number },
): AsyncGenerator<Uint8Array> {
  const cached = (await cache?.cache.match(url)) && (await input.open(job));
  const tpz = await SeekableTpz.at(cached ? input : urlInput(url, true), job, cached?.source);
  try {
    tpz.base = await openChain(cached?.base ?? [], job);
    if (tpz.size !== length) throw changedError(url);
    for (let at = start; at < end; at += BYTES_AT_ONCE)
      yield (await tpz.read(at, Math.min(BYTES_AT_ONCE, end - at))).slice();
  } finally {
    await tpz.close();
  }
}
