// What a file may ask of its reader. docs/models.md lists these; a release may only raise them.
import { overLimit } from './errors.js';

export const MAX_HEADER_BYTES = 100e6;
export const MAX_TENSORS = 500_000;
export const MAX_RANK = 64;
export const MAX_NESTING = 100;

/** A reader that has met this many entries counts all of them, so that a refusal need not wait. */
export const MANY_ENTRIES = 4096;

export function checkTensorCount(count: number, what = 'tensors'): void {
  if (count > MAX_TENSORS) throw overLimit(`there are more than 500,000 ${what}`);
}

export function checkHeaderSize(size: number): void {
  if (size > MAX_HEADER_BYTES)
    throw overLimit(`a header of ${size} bytes is over the limit of 100 MB`);
}
