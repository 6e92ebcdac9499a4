import { corrupt, truncated } from '../errors.js';
import { textOf } from '../io/bytes.js';
import type { Cursor } from '../io/cursor.js';
import { checkHeaderSize } from '../limits.js';

const LONGEST_VARINT = 10;
const [VARINT, FIXED_64, SIZED, FIXED_32] = [0, 1, 2, 5];
const WIRE_TYPES = [VARINT, FIXED_64, SIZED, FIXED_32];

export interface Field {
  number: number;
  /** A varint's value, or else the size of the payload at which the cursor stands. */
  value: number;
  sized: boolean;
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

/** Reads a field's head, which the cursor must have at hand, and returns where the field ends. */
function readField(cursor: Cursor, end: number): [Field, next: number] {
  const start = cursor.position;
  const bytes = cursor.buffered;
  const wire = bytes[0] & 7;
  const numbers: number[] = [];
  cursor.position += readVarints(bytes, wire === VARINT || wire === SIZED ? 2 : 1, (low, high) =>
    numbers.push(numberOf(low, high)),
  );
  const [tag, value = wire === FIXED_64 ? 8 : 4] = numbers;
  if (!(tag >= 8) || !WIRE_TYPES.includes(wire))
    throw corrupt(`there is no protobuf field at offset ${start}`);
  const next = cursor.position + (wire === VARINT ? 0 : value);
  if (next > end || next < cursor.position) {
    throw (end === cursor.source.size ? truncated : corrupt)(
      `the field at offset ${start} reaches past the end of its message`,
    );
  }
  return [{ number: Math.floor(tag / 8), value, sized: wire === SIZED }, next];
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
    const [field, next] = readField(cursor, end);
    const visited = visit(field);
    if (visited instanceof Promise) await visited;
    cursor.position = next;
  }
}

function payloadOf(cursor: Cursor, { value, sized }: Field): Promise<Uint8Array> {
  if (!sized) throw corrupt(`the field before offset ${cursor.position} has the wrong wire type`);
  checkHeaderSize(value);
  return cursor.take(value);
}

export const readString = async (cursor: Cursor, field: Field) =>
  textOf(await payloadOf(cursor, field));

/** A repeated integer field, packed or not; at most `most` of its values. */
export async function readIntegers(cursor: Cursor, field: Field, most: number): Promise<number[]> {
  if (!field.sized) return [field.value];
  const values: number[] = [];
  readVarints(await payloadOf(cursor, field), most, (low, high) =>
    values.push(numberOf(low, high)),
  );
  return values;
}
