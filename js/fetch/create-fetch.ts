import { StreamReader } from '../container/stream-reader.js';
import { init as loadWasm } from '../engine/init.js';
import { corrupt, TensorpressError } from '../errors.js';
import { MIB } from '../io/bytes.js';
import { absoluteUrl, bodyOf, discard, request, withSuffix } from '../io/http.js';
import { describeImpostor } from '../io/impostors.js';
import { responseInput } from '../io/input.js';
import { StreamSource } from '../io/reader.js';
import { streamFrom } from '../io/streams.js';
import type { JobOptions } from '../options.js';
import { PackedCache, type Send } from './cached-fetch.js';

export interface FetchOptions extends Omit<JobOptions, 'signal'> {
  /** Which URLs have a .tpz. A RegExp is tested on the path. Default: the names that weight files have. */
  match?: RegExp | ((url: URL) => boolean);
  /** Whether to fetch `x` where there is no `x.tpz`. Default: true. */
  fallback?: boolean;
  /** The name of a Cache Storage that keeps the compressed bytes. */
  cache?: string;
}

const WEIGHT_FILES =
  /(\.(onnx(_data(_\d+)?)?|data|ort|safetensors|gguf|bin|np[yz]|tflite|pth?|mnn|ark)|shard\d+of\d+|\/model\.json)$/i;

const READ_AHEAD = 128 * MIB;

/** The response with its body unread, and what its first bytes give it away as. */
async function sniff(response: Response, signal: AbortSignal) {
  const source = new StreamSource(bodyOf(response), signal);
  const impostor = describeImpostor(await source.read(0, 512, 64));
  // TF.js reads no body until every shard has answered, and a browser opens only six connections to
  // a host. So the download must go on unasked. A failure comes up again when the body is read.
  source.read(READ_AHEAD, 0).catch(() => {});
  const body = streamFrom(
    async function* () {
      for (
        let at = 0, chunk = await source.read(0, MIB, 1);
        chunk.length > 0;
        chunk = await source.read(at, MIB, 1)
      ) {
        at += chunk.length;
        source.discardBefore(at);
        yield chunk;
      }
    },
    signal,
    () => source.close(),
  );
  return { impostor, response: new Response(body, response) };
}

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

function respond(
  reader: StreamReader,
  { method, headers: asked, url, signal }: Request,
  cache?: PackedCache,
): Response {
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
  async function* original() {
    try {
      for await (const { offset, bytes } of reader.restore({ range }))
        yield range ? bytes.slice(Math.max(0, start - offset), end - offset) : bytes;
      await cache?.written();
    } catch (error) {
      if (error instanceof TensorpressError) await cache?.forget();
      throw error;
    }
  }
  const empty = method === 'HEAD' || status === 416;
  if (empty) void reader.close();
  const body = empty ? null : streamFrom(original, signal, () => reader.close());
  return Object.defineProperty(new Response(body, { status, headers }), 'url', { value: url });
}

async function fetchPlain(send: Send, asked: Request): Promise<Response> {
  const { url, method, signal } = asked;
  const range = asked.headers.get('range');
  const answer = await request(
    new URL(url),
    { fetch: send as typeof fetch, signal },
    { method, headers: range ? { range } : {} },
  );
  if (!answer.body) return answer;
  // TF.js checks neither status nor content, and would take a web page for numbers.
  const { impostor, response } = await sniff(answer, signal);
  if (!impostor) return Object.defineProperty(response, 'url', { value: answer.url });
  discard(response);
  if (answer.ok) throw corrupt(`${url}: ${impostor.message}`);
  return new Response(null, { status: answer.status, statusText: answer.statusText });
}

async function fetchPacked(asked: Request, send: Send, options: FetchOptions): Promise<Response> {
  loadWasm().catch(() => {}); // Alongside the request. Opening the file reports a failure.
  const { signal, url } = asked;
  const warn = (code: string, message: string) =>
    options.onWarning
      ? options.onWarning({ code, message })
      : console.warn(`tensorpress: ${message}`);
  const cache = options.cache === undefined ? undefined : await PackedCache.open(options.cache);
  const whole = asked.method === 'GET' && !asked.headers.has('range');
  const sendPacked =
    cache?.around(
      send,
      whole,
      () => signal.aborted || warn('NOT_CACHED', `${url} could not be cached`),
    ) ?? send;
  const job = { ...options, signal, fetch: sendPacked as typeof fetch };
  const packedUrl = withSuffix(new URL(url), '.tpz');
  const answer = await request(packedUrl, job);
  const { impostor, response } = answer.ok
    ? await sniff(answer, signal)
    : { impostor: undefined, response: answer };
  // S3 answers 403 for what it lacks, and a single-page host its index page.
  if (
    options.fallback !== false &&
    ([403, 404].includes(answer.status) || impostor?.code === 'HTML_PAGE')
  ) {
    discard(response);
    await cache?.forget();
    warn('NO_TPZ', `there is no ${packedUrl}, so the plain file is fetched`);
    return fetchPlain(send, asked);
  }
  return respond(await StreamReader.open(responseInput(response, packedUrl), job), asked, cache);
}

/** A `fetch` that answers a request for `x` from `x.tpz`. */
export function createFetch(options: FetchOptions = {}): typeof fetch {
  // Taken now, so that the result may replace the global.
  const { match = WEIGHT_FILES, fetch: plainFetch = fetch } = options;
  return async (resource, init) => {
    const given = typeof resource === 'object' && 'method' in resource ? resource : undefined;
    let url: URL | undefined;
    try {
      url = absoluteUrl(given?.url ?? String(resource));
    } catch {
      // Not ours to refuse.
    }
    const readsOnly = /^(GET|HEAD)$/i.test(init?.method ?? given?.method ?? 'GET');
    const matches =
      url &&
      /^https?:/.test(url.protocol) &&
      (typeof match === 'function' ? match(url) : url.pathname.search(match) >= 0);
    // An integrity hash is the plain file's, and only the browser can check it.
    if (
      !url ||
      !matches ||
      !readsOnly ||
      /\.tpz(\.\d+)?$/.test(url.pathname) ||
      (init?.integrity ?? given?.integrity)
    )
      return plainFetch(resource, init);

    const asked = new Request(given ?? url, init);
    const { credentials, cache, referrerPolicy } = asked;
    const send: Send = (to, more) => {
      const headers = new Headers(
        [...asked.headers].filter(([name]) => !/^(range$|if-)/.test(name)),
      );
      for (const [name, value] of new Headers(more?.headers)) headers.set(name, value);
      return plainFetch(to, {
        ...init,
        credentials,
        cache,
        referrerPolicy,
        method: 'GET',
        ...more,
        headers,
      });
    };
    return fetchPacked(asked, send, options);
  };
}
