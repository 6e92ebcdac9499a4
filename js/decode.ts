export { type DecompressOptions, decompress, decompressStream } from './decompress.js';
export { type InitOptions, init } from './engine/init.js';
export { type ErrorCode, TensorpressError } from './errors.js';
export { createFetch, type FetchOptions } from './fetch/create-fetch.js';
export type { JobOptions, Source } from './options.js';
