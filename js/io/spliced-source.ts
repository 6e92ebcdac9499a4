import {
  type ByteSource,
  joinedSource,
  memorySource,
  type SizedSource,
  sliceOf,
} from './reader.js';

/** New bytes, or a range of a source: the old one, unless it has its own. */
export type Splice = Uint8Array | { offset: number; length: number; source?: ByteSource };

/** A source made of ranges of `old` and new bytes. Nothing is copied until it is read. */
export const splicedSource = (old: ByteSource, splices: Splice[]): SizedSource =>
  joinedSource(
    splices.map((splice) =>
      'offset' in splice
        ? sliceOf(splice.source ?? old, splice.offset, splice.length)
        : memorySource(splice),
    ),
  );
