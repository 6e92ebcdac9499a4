import { corrupt, truncated } from '../../base/errors.js';
import { checkHeaderSize } from '../../base/limits.js';
import type { Cursor } from '../../io/cursor.js';

const LONGEST_VARINT = 10;
export const WIRE = { varint: 0, fixed64: 1, sized: 2, fixed32: 5 };
const WIRE_TYPES = Object.values(WIRE);

export interface Field {
  number: number;
  /** A varint's value, or else the size of the payload at which the cursor stands. */
  value: number;
  sized: boolean;
  /** Of the whole field, with its head. */
  start: number;
  end: number;
}

/** Calls `visit` with the low and high 32 bits of each varint. Returns the bytes used. */
export function readVarints(
  bytes: Uint8Array,
  most: number,
  visit: (low: number, high: number) => void,
): number {
  let at = 0;
  for (let count = 0; count < most && at < bytes.length; count++) {
    let [low, high] = [0, 0];
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      if (at === bytes.length || shift === 7 * LONGEST_VARINT)
        throw corrupt('a varint does not end');
      byte = bytes[at++];
      if (shift < 32) low |= (byte & 0x7f) << shift;
      if (shift >= 28) high |= shift === 28 ? (byte & 0x7f) >> 4 : (byte & 0x7f) << (shift - 32);
    }
    visit(low >>> 0, high);
  }
  return at;
}

const numberOf = (low: number, high: number) => high * 2 ** 32 + low;

/** A varint at the cursor, which must have it at hand. Exact up to 2⁵³. */
function takeVarint(cursor: Cursor): number {
  const first = cursor.byteAt(0);
  let value = first;
  if (first < 0x80) cursor.position++;
  else {
    const used = readVarints(cursor.buffered, 1, (low, high) => {
      value = numberOf(low, high);
    });
    if (used === 0) throw corrupt('a varint does not end');
    cursor.position += used;
  }
  return value;
}

/** Reads a field's head, which the cursor must have at hand. */
function readField(cursor: Cursor, messageEnd: number): Field {
  const start = cursor.position;
  const tag = takeVarint(cursor);
  const wire = tag % 8;
  if (tag < 8 || !WIRE_TYPES.includes(wire))
    throw corrupt(`there is no protobuf field at offset ${start}`);
  const value = wire === WIRE.fixed64 ? 8 : wire === WIRE.fixed32 ? 4 : takeVarint(cursor);
  const end = cursor.position + (wire === WIRE.varint ? 0 : value);
  if (end > messageEnd || end < cursor.position) {
    throw (messageEnd === cursor.source.size ? truncated : corrupt)(
      `the field at offset ${start} reaches past the end of its message`,
    );
  }
  return { number: Math.floor(tag / 8), value, sized: wire === WIRE.sized, start, end };
}

/** Walks a message of `size` bytes. A payload that `visit` does not read is skipped, never loaded. */
export async function eachField(
  cursor: Cursor,
  size: number,
  visit: (field: Field) => unknown,
): Promise<void> {
  const end = cursor.position + size;
  while (cursor.position < end) {
    // A graph has millions of fields, and an await costs more than reading one.
    const headBytes = Math.min(end - cursor.position, 2 * LONGEST_VARINT);
    if (!cursor.has(headBytes)) await cursor.peek(headBytes);
    const field = readField(cursor, end);
    const visited = visit(field);
    if (visited instanceof Promise) await visited;
    cursor.position = field.end;
  }
}

export async function payloadOf(cursor: Cursor, { value }: Field): Promise<Uint8Array> {
  checkHeaderSize(value);
  return cursor.take(value);
}

/** A packed field of integers. */
export async function readIntegers(cursor: Cursor, field: Field): Promise<number[]> {
  const values: number[] = [];
  readVarints(await payloadOf(cursor, field), Infinity, (low, high) =>
    values.push(numberOf(low, high)),
  );
  return values;
}

export function varintOf(value: number): Uint8Array {
  const bytes: number[] = [];
  if (value < 0) return negativeVarintOf(value);
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  bytes.push(rest);
  return new Uint8Array(bytes);
}

/** It takes all 64 bits. */
function negativeVarintOf(value: number): Uint8Array {
  const bits = BigInt.asUintN(64, BigInt(value));
  return Uint8Array.from(
    { length: 10 },
    (_, i) => Number((bits >> BigInt(7 * i)) & 0x7fn) | (i < 9 ? 0x80 : 0),
  );
}

export const headOf = (number: number, wire: number) => varintOf(8 * number + wire);
