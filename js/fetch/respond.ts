// The Response that stands in for the original's.

import type { JobOptions } from '../base/options.js';
import { StreamReader } from '../container/stream-reader.js';
import type { Input } from '../io/input.js';
import { startedOverUntilFirst, streamFrom } from '../io/streams.js';
import { changedError, startOverIfChanged, troubleOf } from '../io/trouble.js';
import type { Version } from './store.js';

export interface Packed {
  url: URL;
  /** Through the cache, if there is one. */
  input: Input;
  /** Set where it is at hand. */
  version?: Version;
  job: JobOptions;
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
  const { fetch: send = fetch } = job;
  const probing: typeof fetch = (url, init) => send(url, { headers: PROBE, ...init });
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
    } finally {
      await reader.close();
    }
  };
}

/** `bodyOf` is called only if there is to be a body. */
function responseTo(
  { method, headers: asked, url }: Request,
  length: number | undefined,
  bodyOf: (range?: Range) => BodyInit,
): Response {
  const range = rangeOf(asked.get('range'), length);
  const { start = 0, end = length ?? Infinity } = range ?? {};
  const status = !range ? 200 : start < end ? 206 : 416;
  const headers = new Headers({
    'content-type': /\.json(\?|$)/.test(url) ? 'application/json' : 'application/octet-stream',
  });
  if (length !== undefined) headers.set('content-length', String(Math.max(0, end - start)));
  if (range)
    headers.set('content-range', `bytes ${start < end ? `${start}-${end - 1}` : '*'}/${length}`);
  const body = method === 'HEAD' || status === 416 ? null : bodyOf(range);
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url });
}

export const asksForAll = ({ method, headers }: Request) =>
  method === 'GET' && !headers.has('range');

export const respondFromPlain = (file: Blob, asked: Request) =>
  responseTo(asked, file.size, (range) => file.slice(range?.start, range?.end));

export async function respondFromPacked(packed: Packed, asked: Request): Promise<Response> {
  const reader = asksForAll(asked)
    ? await startOverIfChanged(() => StreamReader.open(packed.input, packed.job))
    : undefined;
  const length = reader
    ? reader.header.length
    : await startOverIfChanged(() => lengthOfOriginal(packed));

  async function* chunks(range?: Range) {
    // A service worker can't import on demand, and so decodes up to the range.
    const ranges = range && (await import('./ranges.js').catch(() => undefined));
    yield* range && ranges
      ? ranges.readRange(packed, length, range)
      : startedOverUntilFirst(original(packed, length, reader, range));
  }
  reader?.readAhead();
  // A probe only looks at the headers, so a range is fetched when it is read.
  return responseTo(asked, length, (range) =>
    streamFrom(
      () => chunks(range),
      asked.signal,
      () => reader?.close(),
      reader ? 1 : 0,
    ),
  );
}
