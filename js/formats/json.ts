import { corrupt, messageOf, overLimit } from '../errors.js';
import { savedText, utf8 } from '../io/bytes.js';
import { type ByteSource, sizeOf } from '../io/reader.js';
import { checkHeaderSize, checkTensorCount, MAX_NESTING } from '../limits.js';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The objects in `value`, if it is an array. */
export const objectsIn = (value: unknown): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = utf8('"\\[]{}');

/** JSON.parse takes gigabytes for some megabytes of brackets, so they are counted first. */
function checkBrackets(text: string, what: string): void {
  let depth = 0;
  let objects = -1;
  let arrays = 0;
  for (let at = 0, quoted = false; at < text.length; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) quoted = !quoted;
    else if (quoted) at += char === BACKSLASH ? 1 : 0;
    else if (char === CLOSE_ARRAY || char === CLOSE_OBJECT) depth--;
    else if (char === OPEN_ARRAY || char === OPEN_OBJECT) {
      if (++depth > MAX_NESTING) throw overLimit(`${what} is nested more than ${MAX_NESTING} deep`);
      // A tensor is an object with up to two arrays.
      checkTensorCount(char === OPEN_OBJECT ? ++objects : ++arrays / 2, 'entries');
    }
  }
}

export function parseObject(bytes: Uint8Array, what: string): JsonObject {
  const text = savedText(bytes);
  checkBrackets(text, what);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw corrupt(`${what} is not valid JSON (${messageOf(error)})`);
  }
  if (isObject(value)) return value;
  throw corrupt(`${what} is not a JSON object`);
}

export async function readJsonFile(file: ByteSource, what: string): Promise<JsonObject> {
  const size = await sizeOf(file);
  checkHeaderSize(size);
  return parseObject(await file.read(0, size), what);
}
