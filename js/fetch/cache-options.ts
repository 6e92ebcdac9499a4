import { checkChoice, invalid } from '../base/errors.js';

export type Revalidate = 'first' | 'later' | 'never';

export interface CacheOptions {
  /** The name of a Cache Storage that keeps the compressed bytes. */
  cache?: string;
  /**
   * Names a file's entry. Default: the whole URL. A page whose URLs are signed anew at each visit
   * leaves the signature out here, and can then start offline.
   */
  cacheKey?: (url: URL) => string;
  /** With `cache`: gets a changed file as an update to a cached one, where the host has it. */
  updates?: boolean;
  /**
   * With a cached copy: `first`, the default, asks the host and waits up to 3 s for its answer.
   * `later` starts from the copy, and refreshes it for the next visit. `never` makes no request.
   */
  revalidate?: Revalidate;
}

export const CACHE_OPTIONS = ['cache', 'cacheKey', 'updates', 'revalidate'];

export function checkCacheOptions({ revalidate = 'first', cacheKey = String }: CacheOptions): void {
  checkChoice('revalidate', revalidate, ['first', 'later', 'never']);
  if (typeof cacheKey !== 'function') throw invalid('cacheKey must be a function');
}
