import { checkedText } from '../base/bytes.js';
import { corrupt, messageOf, overLimit } from '../base/errors.js';
import { checkHeaderSize, checkTensorCount, MAX_NESTING } from '../base/limits.js';
import { type ByteSource, sizeOf } from '../io/reader.js';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The objects in `value`, if it is an array. */
export const objectsIn = (value: unknown): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
// Setting this bit turns a square bracket into the curly one.
const CURLY = 0x20;

/** JSON.parse takes gigabytes for some megabytes of brackets, so they are counted first. */
function checkBrackets(bytes: Uint8Array, what: string): void {
  let depth = 0;
  let objects = -1;
  let arrays = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      while (++at < bytes.length && bytes[at] !== QUOTE) if (bytes[at] === BACKSLASH) at++;
    } else if ((byte | CURLY) === CLOSE_OBJECT) {
      depth--;
    } else if ((byte | CURLY) === OPEN_OBJECT) {
      if (++depth > MAX_NESTING) throw overLimit(`${what} is nested more than ${MAX_NESTING} deep`);
      // A tensor is an object with up to two arrays.
      checkTensorCount(byte === OPEN_OBJECT ? ++objects : (++arrays + 1) >> 1, 'entries');
    }
  }
}

function parseJson(bytes: Uint8Array, what: string): unknown {
  checkBrackets(bytes, what);
  const text = checkedText(bytes, what, 'JSON');
  try {
    return JSON.parse(text);
  } catch (error) {
    throw corrupt(`${what} is not valid JSON (${messageOf(error)})`);
  }
}

export function parseObject(bytes: Uint8Array, what: string): JsonObject {
  const value = parseJson(bytes, what);
  if (isObject(value)) return value;
  throw corrupt(`${what} is not a JSON object`);
}

export async function readJsonFile(file: ByteSource, what: string): Promise<unknown> {
  const size = await sizeOf(file);
  checkHeaderSize(size);
  return parseJson(await file.read(0, size), what);
}
