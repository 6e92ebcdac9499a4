export { type CompressFileOptions, compressFile } from './node/compress-file.js';
export {
  type DecompressFileOptions,
  decompressFile,
  type Restored,
} from './node/decompress-file.js';
export { readScp } from './node/read-scp.js';
