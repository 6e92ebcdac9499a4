// The Response that stands in for the original's.

import type { JobOptions } from '../base/options.js';
import { StreamReader } from '../container/stream-reader.js';
import type { Input } from '../io/input.js';
import { startedOverUntilFirst, streamFrom } from '../io/streams.js';
import { changedError, startOverIfChanged, troubleOf } from '../io/trouble.js';
import type { PackedCache } from './packed-cache.js';

export interface Packed {
  url: URL;
  /** Through the cache, if there is one. */
  input: Input;
  cache?: PackedCache;
  job: JobOptions & { fetch: typeof fetch };
}

type Range = { start: number; end: number };

// A header, or enough of a web page to tell.
const PROBE = { range: 'bytes=0-511' };

/** A single range of a file of this length; an empty one if it can't be met. */
function rangeOf(header: string | null, length: number | undefined): Range | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if (length === undefined || !(first || last)) return undefined;
  if (!first) return { start: Math.max(0, length - Number(last)), end: length };
  return { start: Number(first), end: last ? Math.min(length, Number(last) + 1) : length };
}

async function lengthOfOriginal({ input, job }: Packed): Promise<number | undefined> {
  const probing: typeof fetch = (url, init) => job.fetch(url, { headers: PROBE, ...init });
  const reader = await StreamReader.open(input, { ...job, fetch: probing }).catch((error) => {
    // A server that gzips may garble a range.
    if (typeof troubleOf(error) === 'number' && troubleOf(error) !== 416) throw error;
    return StreamReader.open(input, job);
  });
  await reader.close();
  return reader.header.length;
}

/** `first` is open already. The headers are out, so only a file of the same `length` can take over. */
function original(packed: Packed, length: number | undefined, first?: StreamReader, range?: Range) {
  let unused = first;
  return async function* () {
    const reader = unused ?? (await StreamReader.open(packed.input, packed.job));
    unused = undefined;
    try {
      if (reader.header.length !== length) throw changedError(packed.url);
      for await (const { offset, bytes } of reader.restore({ range }))
        yield range ? bytes.slice(Math.max(0, range.start - offset), range.end - offset) : bytes;
      await packed.cache?.written();
    } catch (error) {
      await reader.close();
      await packed.cache?.forgetIfDamaged(error);
      throw error;
    }
  };
}

export async function respond(
  packed: Packed,
  { method, headers: asked, url, signal }: Request,
): Promise<Response> {
  const isWhole = method === 'GET' && !asked.has('range');
  const reader = isWhole
    ? await startOverIfChanged(() => StreamReader.open(packed.input, packed.job))
    : undefined;
  const length = reader ? reader.header.length : await lengthOfOriginal(packed);
  const range = rangeOf(asked.get('range'), length);
  const { start = 0, end = length ?? Infinity } = range ?? {};
  const status = !range ? 200 : start < end ? 206 : 416;
  const headers = new Headers({
    'content-type': /\.json(\?|$)/.test(url) ? 'application/json' : 'application/octet-stream',
  });
  if (length !== undefined) headers.set('content-length', String(Math.max(0, end - start)));
  if (range)
    headers.set('content-range', `bytes ${start < end ? `${start}-${end - 1}` : '*'}/${length}`);

  async function* chunks() {
    // A service worker can't import on demand, and so decodes up to the range.
    const ranges = range && (await import('./ranges.js').catch(() => undefined));
    yield* range && ranges
      ? ranges.readRange(packed, length, range)
      : startedOverUntilFirst(original(packed, length, reader, range));
  }
  reader?.readAhead();
  // A probe only looks at the headers, so a range is fetched when it is read.
  const body =
    method === 'HEAD' || status === 416
      ? null
      : streamFrom(chunks, signal, () => reader?.close(), reader ? 1 : 0);
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url });
}
