import { KIB } from '../base/bytes.js';
import {
  type ByteSource,
  joinedSource,
  memorySource,
  type SizedSource,
  sliceOf,
} from './reader.js';

/** New bytes, or a range of an old source. */
export type Splice = Uint8Array | { offset: number; length: number };

// An edited graph has thousands of short ranges, and each read of a file has a fixed cost.
const BLOCK_BYTES = 64 * KIB;

/** Short reads that lie close together become one. */
function inBlocks(source: ByteSource): ByteSource {
  let block = { offset: 0, bytes: new Uint8Array() as Uint8Array };
  return {
    size: source.size,
    async read(offset, length) {
      if (length >= BLOCK_BYTES) return source.read(offset, length);
      if (offset < block.offset || offset + length > block.offset + block.bytes.length)
        block = { offset, bytes: await source.read(offset, BLOCK_BYTES) };
      return block.bytes.subarray(offset - block.offset, offset - block.offset + length);
    },
  };
}

/** A source made of ranges of `old` and new bytes. Nothing is copied until it is read. */
export function splicedSource(old: ByteSource, splices: Splice[]): SizedSource {
  const blocks = inBlocks(old);
  return joinedSource(
    splices.map((splice) =>
      'offset' in splice ? sliceOf(blocks, splice.offset, splice.length) : memorySource(splice),
    ),
  );
}
