// Steps through an archive's keys and objects.

import { checkedText, startsWith } from '../base/bytes.js';
import { corrupt, overLimit, truncated } from '../base/errors.js';
import { MAX_HEADER_BYTES } from '../base/limits.js';
import type { Cursor } from '../io/cursor.js';
import type { Tensor } from '../tensor/tensor.js';
import { BINARY_MARK, type Header, headerBytesOf, parseHeader, SHORTEST_OBJECT } from './binary.js';
import { type CompressedMatrix, valueFrom } from './compressed-matrix.js';
import { parseIntegerLine, parseText } from './text.js';

const LONGEST_KEY = 4096;
const [NEW_LINE, OPENING_BRACKET, CLOSING_BRACKET] = [0x0a, 0x5b, 0x5d];

const textOf = (bytes: Uint8Array) => checkedText(bytes, 'this', 'a Kaldi archive');

const isSpace = (byte: number) => byte === 32 || (byte >= 9 && byte <= 13);

/** Takes bytes up to the first that `find` gives the index of, or to the end. */
async function takeUntil(
  cursor: Cursor,
  find: (bytes: Uint8Array) => number,
  what: string,
  limit: number,
): Promise<Uint8Array> {
  const start = cursor.position;
  for (let bytes = await cursor.peek(1); bytes.length > 0; bytes = await cursor.peek(1)) {
    const found = find(bytes);
    cursor.position += found < 0 ? bytes.length : found;
    if (cursor.position - start > limit) throw overLimit(`${what} is longer than ${limit} bytes`);
    if (found >= 0) break;
  }
  const length = cursor.position - start;
  cursor.position = start;
  return cursor.take(length);
}

function skipSpace(cursor: Cursor): Promise<Uint8Array> {
  return takeUntil(
    cursor,
    (bytes) => bytes.findIndex((byte) => !isSpace(byte)),
    'a blank stretch',
    MAX_HEADER_BYTES,
  );
}

/** Undefined at the end of the archive. */
export async function nextKey(cursor: Cursor): Promise<string | undefined> {
  // Kaldi writes four zeros too many for an empty compressed matrix.
  if ((await cursor.peek(1))[0] === 0 && startsWith(await cursor.peek(4), '\0\0\0\0'))
    cursor.skip(4);
  await skipSpace(cursor);
  const key = await takeUntil(
    cursor,
    (bytes) => bytes.findIndex((byte) => byte <= 32),
    'a key',
    LONGEST_KEY,
  );
  const text = textOf(key);
  const [after] = await cursor.peek(1);
  if (after === undefined && key.length === 0) return undefined;
  if (after === undefined) throw truncated(`the archive ends after the key "${text}"`);
  if (!isSpace(after)) throw corrupt('this is not a key: is it a Kaldi archive?');
  if (after !== NEW_LINE) cursor.skip(1);
  return text;
}

/** A binary object's header, leaving the cursor at its data; or all of a text object. */
export async function nextObject(cursor: Cursor): Promise<Header | Tensor> {
  if ((await cursor.peek(1))[0] === 0) {
    if (!startsWith(await cursor.take(BINARY_MARK.length), BINARY_MARK))
      throw corrupt('the mark of a binary object is damaged');
    const header = parseHeader(
      await cursor.peek(headerBytesOf(await cursor.peek(SHORTEST_OBJECT))),
    );
    cursor.skip(header.headerBytes);
    return header;
  }
  const blanks = await skipSpace(cursor);
  const [first] = await cursor.peek(1);
  if (first !== OPENING_BRACKET) {
    // Integers have no brackets, and end with their line.
    if (blanks.includes(NEW_LINE)) return parseIntegerLine('');
    if (first === undefined) throw truncated('the archive ends before the object');
    return parseIntegerLine(
      textOf(
        await takeUntil(cursor, (bytes) => bytes.indexOf(NEW_LINE), 'a line', MAX_HEADER_BYTES),
      ),
    );
  }
  const text = textOf(
    await takeUntil(
      cursor,
      (bytes) => bytes.indexOf(CLOSING_BRACKET),
      'a text matrix',
      MAX_HEADER_BYTES,
    ),
  );
  return parseText((await cursor.peek(1)).length > 0 ? text + textOf(await cursor.take(1)) : text);
}

/** Counts binary entries, up to `most`, and stops at anything else. It is ten times as quick as reading them. */
export async function countEntries(cursor: Cursor, most: number): Promise<number> {
  for (let count = 0; count < most; count++) {
    if (!cursor.has(2 * LONGEST_KEY)) await cursor.peek(2 * LONGEST_KEY);
    const bytes = cursor.buffered;
    const mark = bytes.indexOf(0);
    if (!startsWith(bytes, BINARY_MARK, mark)) return count;
    try {
      const { headerBytes, dataBytes } = parseHeader(bytes.subarray(mark + BINARY_MARK.length));
      cursor.skip(mark + BINARY_MARK.length + headerBytes + dataBytes);
    } catch {
      return count; // Reading will say what is wrong.
    }
  }
  return most;
}

export async function readObject(cursor: Cursor): Promise<Tensor | CompressedMatrix> {
  const found = await nextObject(cursor);
  return 'headerBytes' in found ? valueFrom(found, await cursor.take(found.dataBytes)) : found;
}

export const placeOf = (key: string | undefined, offset: number) =>
  `${key === undefined ? '' : `key "${key}" at `}offset ${offset}`;
