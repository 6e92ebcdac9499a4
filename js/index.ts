export { compress, compressStream } from './compress.js';
export * from './decode.js';
export type { FormatName } from './formats/format.js';
export { huffmanDecode, huffmanEncode } from './huffman.js';
export { inspect } from './inspect.js';
export type { ModelInfo, TensorInfo } from './model/describe.js';
export type { CompressOptions } from './model/encode-model.js';
export type { Files } from './options.js';
