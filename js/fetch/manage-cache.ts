import { absoluteUrl, withSuffix } from '../io/http.js';
import { fileOfKey, fromHttp, keyNamed, keyOf } from './cache-keys.js';

export interface CachedFile {
  url: string;
  /** With its parts and updates, and what an unfinished download left. */
  bytes: number;
}

async function entriesOf(name: string) {
  const cache = await globalThis.caches?.open(name);
  const keys = (await cache?.keys()) ?? [];
  return keys.map((key) => ({ cache, key, url: fromHttp(fileOfKey(key.url)) }));
}

/** What the cache of this name holds. Nothing, where there is no Cache Storage. */
export async function listCache(name: string): Promise<CachedFile[]> {
  const sizes = new Map<string, number>();
  for (const { cache, key, url } of await entriesOf(name))
    sizes.set(url, (sizes.get(url) ?? 0) + ((await (await cache.match(key))?.blob())?.size ?? 0));
  return [...sizes].filter(([, bytes]) => bytes > 0).map(([url, bytes]) => ({ url, bytes }));
}

/** Removes all files but those to `keep`, and returns their URLs. A list holds URLs, or the names that `cacheKey` gave, and `x` also stands for `x.tpz`. */
export async function pruneCache(
  name: string,
  keep: readonly (string | URL)[] | ((url: string) => boolean),
): Promise<string[]> {
  const keysFor = (kept: string | URL) => {
    const url = absoluteUrl(kept);
    return [keyNamed(String(kept)), keyOf(url), keyOf(withSuffix(url, '.tpz'))];
  };
  const isKept =
    typeof keep === 'function'
      ? keep
      : (url: string) => keep.flatMap(keysFor).includes(keyNamed(url));
  const stale = (await entriesOf(name)).filter(({ url }) => !isKept(url));
  for (const { cache, key } of stale) await cache.delete(key);
  return [...new Set(stale.map(({ url }) => url))];
}
