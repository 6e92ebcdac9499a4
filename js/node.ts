export { type CompressFileResult, compressFile } from './node/compress-file.js';
export {
  type DecompressFileOptions,
  decompressFile,
  type Restored,
} from './node/decompress-file.js';
export type { CompressFileOptions } from './node/disk-job.js';
export { readScp } from './node/read-scp.js';
export type { VerdictFigures } from './report/figures.js';
