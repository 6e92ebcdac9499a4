import { corrupt, invalid, overLimit } from './errors.js';

export const KIB = 1024;
export const MIB = 1024 * 1024;
export const EMPTY = new Uint8Array(0);

export const viewOf = (bytes: ArrayBufferView) =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** A plain view, since Node's Buffer gives `slice` another meaning. */
export function bytesOf(data: ArrayBufferView | ArrayBuffer): Uint8Array {
  try {
    return ArrayBuffer.isView(data)
      ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
      : new Uint8Array(data);
  } catch {
    throw invalid('the buffer is detached: it was transferred elsewhere');
  }
}

/** Unlike `instanceof`, this holds for values from another realm, such as an iframe or Jest. */
export const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);

export const isArrayBuffer = (value: unknown): value is ArrayBuffer =>
  /^(Shared)?ArrayBuffer$/.test(tagOf(value));

// Both decode a copy, as a decoder refuses shared and resizable buffers.
const lenient = /* @__PURE__ */ new TextDecoder();
const strict = /* @__PURE__ */ new TextDecoder('utf-8', { fatal: true });

/** For a look at bytes that may be anything. */
export const textOf = (bytes: Uint8Array) => lenient.decode(bytes.slice());

/** For bytes that must be text of this `format`. */
export function checkedText(bytes: Uint8Array, what: string, format: string): string {
  try {
    return strict.decode(bytes.slice());
  } catch {
    throw corrupt(`${what} is not valid UTF-8 text of ${format}`);
  }
}

const encoder = new TextEncoder();
export const utf8 = (text: string) => encoder.encode(text);

export const hexOf = (bytes: Uint8Array) =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

export const sameBytes = (a: Uint8Array, b: Uint8Array) =>
  a.length === b.length && a.every((byte, i) => byte === b[i]);

/** A string must be ASCII: a minifier writes other characters raw, and a page may misread them. */
export function startsWith(bytes: Uint8Array, prefix: string | number[], at = 0): boolean {
  for (let i = 0; i < prefix.length; i++)
    if (bytes[at + i] !== (typeof prefix === 'string' ? prefix.charCodeAt(i) : prefix[i]))
      return false;
  return true;
}

export const readUint64 = (view: DataView, at: number) => Number(view.getBigUint64(at, true));

export function sum<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

export function allocateBytes(
  size: number,
  advice = 'use less at a time',
): Uint8Array<ArrayBuffer> {
  try {
    return new Uint8Array(size);
  } catch {
    throw overLimit(`${size} bytes do not fit in one buffer: ${advice}`);
  }
}

/** Gives a buffer's memory back at once, where the engine can. A collection may be 64 MB away. */
export const free = ({ buffer }: Uint8Array) =>
  void (buffer as { transfer?(length: number): unknown }).transfer?.(0);

export function concat(chunks: readonly Uint8Array[], advice?: string): Uint8Array<ArrayBuffer> {
  const whole = allocateBytes(
    sum(chunks, (chunk) => chunk.length),
    advice,
  );
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}

/** The number of items, counted from the start, for which `holds` is true. They must come first. */
export function countLeading<T>(items: ArrayLike<T>, holds: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
