export {
  type DecompressOptions,
  type DecompressStreamOptions,
  decompress,
  decompressStream,
} from './api/decompress.js';
export { type ErrorCode, TensorpressError } from './base/errors.js';
export type { JobOptions, Source } from './base/options.js';
export { type InitOptions, init } from './engine/init.js';
export type { CacheOptions } from './fetch/cache-options.js';
export { createFetch, type FetchOptions } from './fetch/create-fetch.js';
export { type CachedFile, listCache, pruneCache } from './fetch/manage-cache.js';
