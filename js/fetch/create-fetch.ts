import { StreamReader } from '../container/stream-reader.js';
import { init as loadWasm } from '../engine/init.js';
import { absoluteUrl, discard, request, withSuffix } from '../io/http.js';
import { responseInput } from '../io/input.js';
import type { JobOptions } from '../options.js';
import { PackedCache, type Send } from './cached-fetch.js';
import { respond } from './respond.js';
import { sniff, withoutImpostor } from './sniff.js';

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

async function fetchPlain(send: Send, asked: Request): Promise<Response> {
  const { url, method, signal } = asked;
  const range = asked.headers.get('range');
  const answer = await request(
    new URL(url),
    { fetch: send as typeof fetch, signal },
    { method, headers: range ? { range } : {} },
  );
  return withoutImpostor(answer, asked);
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
  const { impostor, source } = answer.ok ? await sniff(answer, signal) : {};
  // S3 answers 403 for what it lacks, and a single-page host its index page.
  if (
    options.fallback !== false &&
    ([403, 404].includes(answer.status) || impostor?.code === 'HTML_PAGE')
  ) {
    await (source ? source.close() : discard(answer));
    await cache?.forget();
    warn('NO_TPZ', `there is no ${packedUrl}, so the plain file is fetched`);
    return fetchPlain(send, asked);
  }
  return respond(
    await StreamReader.open(responseInput(answer, packedUrl, source), job),
    asked,
    cache,
  );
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
