import { tagOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { absoluteUrl, discard, withSuffix } from '../io/http.js';
import { urlInput } from '../io/input.js';
import { troubleOf } from '../io/trouble.js';
import { type CacheOptions, PackedCache } from './packed-cache.js';
import { fetchPlain } from './plain-file.js';
import { respond } from './respond.js';

type Send = (url: string, init?: RequestInit) => Promise<Response>;

export interface FetchOptions extends Omit<JobOptions, 'signal'>, CacheOptions {
  /** Which URLs have a .tpz. A RegExp is tested on the path. Default: the names that weight files have. */
  match?: RegExp | ((url: URL) => boolean);
  /** Whether to fetch `x` where there is no `x.tpz`. Default: true. */
  fallback?: boolean;
}

export const WEIGHT_FILES =
  /(\.(onnx(_data(_\d+)?)?|data|ort|safetensors|gguf|bin|np[yz]|tflite|task|pth?|mnn|ark)|shard\d+(of\d+)?|(\/model|weights_manifest)\.json)$/i;

// S3 answers 403 for what it lacks, and a single-page host its index page.
const MEANS_ABSENT: unknown[] = [403, 404, 410, 'page'];

async function fetchPacked(asked: Request, send: Send, options: FetchOptions): Promise<Response> {
  const { signal, url } = asked;
  const warn = (code: string, message: string) =>
    options.onWarning
      ? options.onWarning({ code, message })
      : console.warn(`tensorpress: ${message}`);
  const isWhole = asked.method === 'GET' && !asked.headers.has('range');
  const onFull = isWhole ? () => warn('NOT_CACHED', `${url} could not be cached`) : undefined;
  const cache = await PackedCache.open(options, onFull);
  const job = { ...options, signal, fetch: send as typeof fetch };
  const packedUrl = withSuffix(new URL(url), '.tpz');
  const input = cache?.inputAt(packedUrl) ?? urlInput(packedUrl);
  const fromPacked = () => respond({ url: packedUrl, input, cache, job }, asked);
  try {
    return await fromPacked();
  } catch (error) {
    await cache?.forgetIfDamaged(error);
    // Many CDNs leave CORS headers off a 404, which a page sees as a failure to connect.
    const mayBeAbsent = troubleOf(error) === 'broken';
    if (options.fallback === false || !(mayBeAbsent || MEANS_ABSENT.includes(troubleOf(error))))
      throw error;
    const plain = await fetchPlain(asked, job).catch((plainError) =>
      Promise.reject(mayBeAbsent && troubleOf(plainError) === 'broken' ? error : plainError),
    );
    // A server that shows its refusals hid none, so the first failure was a passing one.
    const packed = mayBeAbsent && !plain.ok && (await fromPacked().catch(() => undefined));
    if (packed) discard(plain);
    else warn('NO_TPZ', `there is no ${packedUrl}, so the plain file is fetched`);
    return packed || plain;
  }
}

/** A `fetch` that answers a request for `x` from `x.tpz`. */
export function createFetch(options: FetchOptions = {}): typeof fetch {
  checkJobOptions(options);
  // Taken now, so that the result may replace the global.
  const { match = WEIGHT_FILES, fetch: plainFetch = fetch } = options;
  if (!['RegExp', 'String'].includes(tagOf(match)) && typeof match !== 'function')
    throw invalid('match must be a RegExp or a function');
  return async (resource, init) => {
    const given = 'method' in Object(resource) ? (resource as Request) : undefined;
    let url: URL | undefined;
    try {
      url = absoluteUrl(given?.url ?? String(resource));
    } catch {
      // Not ours to refuse.
    }
    const readsOnly = /^(GET|HEAD)$/i.test(init?.method ?? given?.method ?? 'GET');
    const matches =
      url &&
      (options.fetch ? /^(https?|file):/ : /^https?:/).test(url.protocol) &&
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
