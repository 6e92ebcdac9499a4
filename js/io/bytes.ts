import { overLimit } from '../errors.js';

export const KIB = 1024;
export const MIB = 1024 * 1024;
export const EMPTY = new Uint8Array(0);

export const viewOf = (bytes: ArrayBufferView) =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

/** A plain view, since Node's Buffer gives `slice` another meaning. */
export const bytesOf = (view: ArrayBufferView) =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** Unlike `instanceof`, this holds for values from another realm, such as an iframe or Jest. */
export const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);

export const isArrayBuffer = (value: unknown): value is ArrayBuffer =>
  /^(Shared)?ArrayBuffer$/.test(tagOf(value));

let decoder: TextDecoder | undefined;

/** From a copy, as a decoder refuses shared and resizable buffers. */
export function textOf(bytes: Uint8Array): string {
  decoder ??= new TextDecoder();
  return decoder.decode(bytes.slice());
}

export const utf8 = (text: string) => new TextEncoder().encode(text);

/** Text as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one. */
export function savedText(bytes: Uint8Array): string {
  const encoding = { 65534: 'utf-16le', 65279: 'utf-16be' }[bytes[0] * 256 + bytes[1]];
  return encoding ? new TextDecoder(encoding).decode(bytes.slice()) : textOf(bytes);
}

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
