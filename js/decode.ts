export { type DecompressOptions, decompress, decompressStream } from './api/decompress.js';
export { type ErrorCode, TensorpressError } from './base/errors.js';
export type { JobOptions, Source } from './base/options.js';
export { type InitOptions, init } from './engine/init.js';
export { createFetch, type FetchOptions } from './fetch/create-fetch.js';
