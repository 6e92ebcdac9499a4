import { corrupt, messageOf, overLimit } from '../errors.js';
import { savedText } from '../io/bytes.js';
import { type ByteSource, sizeOf } from '../io/reader.js';
import { checkHeaderSize, MAX_NESTING } from './format.js';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The objects in `value`, if it is an array. */
export const objectsIn = (value: unknown): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

// JSON.parse takes gigabytes for a few megabytes of opening brackets.
function checkNesting(text: string, what: string): void {
  for (let at = 0, depth = 0, quoted = false; at < text.length; at++) {
    const char = text[at];
    if (char === '"') quoted = !quoted;
    else if (quoted) at += char === '\\' ? 1 : 0;
    else if (char === ']' || char === '}') depth--;
    else if ((char === '[' || char === '{') && ++depth > MAX_NESTING) {
      throw overLimit(`${what} is nested more than ${MAX_NESTING} deep`);
    }
  }
}

export function parseObject(bytes: Uint8Array, what: string): JsonObject {
  const text = savedText(bytes);
  checkNesting(text, what);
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
