import { tagOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import { checkJobOptions, type JobOptions } from '../base/options.js';
import { absoluteUrl } from '../io/http.js';
import { answer, formsOf } from './answer.js';
import { CACHE_OPTIONS, type CacheOptions, checkCacheOptions } from './cache-options.js';
import { CachedFile } from './cached-file.js';
import { forwarding } from './forwarding.js';
import { Store } from './store.js';

export interface FetchOptions extends Omit<JobOptions, 'signal'>, CacheOptions {
  /** Which URLs have a .tpz. A RegExp is tested on the path. Default: the names that weight files have. */
  match?: RegExp | ((url: URL) => boolean);
  /** Whether to fetch `x` where there is no `x.tpz`. Default: true. */
  fallback?: boolean;
}

export const WEIGHT_FILES =
  /(\.(onnx(_data(_\d+)?)?|data|ort|safetensors|gguf|bin|np[yz]|tflite|task|pth?|mnn|ark)|shard\d+(of\d+)?|(\/model|weights_manifest)\.json)$/i;

/** A `fetch` that answers a request for `x` from `x.tpz`. */
export function createFetch(options: FetchOptions = {}): typeof fetch {
  checkJobOptions(options, [...CACHE_OPTIONS, 'match', 'fallback']);
  checkCacheOptions(options);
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
      !/^(data|blob):/.test(url.protocol) &&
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
    const { credentials, cache, referrerPolicy, headers, signal } = asked;
    const send = forwarding(plainFetch, { ...init, credentials, cache, referrerPolicy, headers });
    const job = { ...options, signal, fetch: send };
    const forms = formsOf(url, options.fallback);
    const file = new CachedFile(forms, await Store.open(options), job);
    return answer(asked, file, await file.lookUp());
  };
}
