// The Response that stands in for the original's.

import { TensorpressError } from '../base/errors.js';
import type { StreamReader } from '../container/stream-reader.js';
import { startedOverUntilFirst, streamFrom } from '../io/streams.js';
import { changedError, startOverIfChanged, troubleOf } from '../io/trouble.js';
import type { PackedCache } from './packed-cache.js';

/** A single range of a file of this length; an empty one if it can't be met. */
function rangeOf(
  header: string | null,
  length: number | undefined,
): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (length === undefined || !(first || last)) return undefined;
  if (!first) return { start: Math.max(0, length - Number(last)), end: length };
  return { start: Number(first), end: last ? Math.min(length, Number(last) + 1) : length };
}

/** Damage may lie in the cached copy. A failed download says nothing about it. */
export async function forgetIfDamaged(
  cache: PackedCache | undefined,
  error: unknown,
): Promise<void> {
  const isDamage = error instanceof TensorpressError && /CORRUPT|TRUNCATED/.test(error.code);
  if (isDamage && troubleOf(error) !== 'page') await cache?.forget();
}

export async function respond(
  open: () => Promise<StreamReader>,
  { method, headers: asked, url, signal }: Request,
  cache?: PackedCache,
): Promise<Response> {
  let reader = await startOverIfChanged(open);
  const { length } = reader.header;
  const range = rangeOf(asked.get('range'), length);
  const { start = 0, end = length ?? Infinity } = range ?? {};
  const status = !range ? 200 : start < end ? 206 : 416;
  const headers = new Headers({
    'content-type': /\.json(\?|$)/.test(url) ? 'application/json' : 'application/octet-stream',
  });
  if (length !== undefined) headers.set('content-length', String(Math.max(0, end - start)));
  if (range)
    headers.set('content-range', `bytes ${start < end ? `${start}-${end - 1}` : '*'}/${length}`);
  let isSpent = false;
  async function* original() {
    if (isSpent) reader = await open();
    isSpent = true;
    try {
      // The headers are out, so only a file of the same length can take over.
      if (reader.header.length !== length) throw changedError(url);
      for await (const { offset, bytes } of reader.restore({ range }))
        yield range ? bytes.slice(Math.max(0, start - offset), end - offset) : bytes;
      await cache?.written();
    } catch (error) {
      await reader.close();
      await forgetIfDamaged(cache, error);
      throw error;
    }
  }
  const empty = method === 'HEAD' || status === 416;
  if (empty) void reader.close();
  else reader.readAhead();
  const chunks = () => startedOverUntilFirst(original);
  const body = empty ? null : streamFrom(chunks, signal, () => reader.close());
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url });
}
