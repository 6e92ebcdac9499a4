import { truncated } from '../base/errors.js';
import type { Input, Opened } from '../io/input.js';
import { readExpected } from '../io/reader.js';

export function nextPartOf(input: Input, part: number): Input {
  const next = input.place.withSuffix?.(`.${part}`);
  if (next) return next;
  throw truncated(
    `this .tpz goes on in part ${part}: pass its URL or path, so that the part can be found`,
  );
}

/** Reads one file front to back. */
export class PartReader {
  position = 0;

  constructor(readonly opened: Opened) {}

  /** Up to `length` bytes, left unread. */
  peek(length: number): Promise<Uint8Array> {
    return this.opened.source.read(this.position, length);
  }

  /** As `peek`, for bytes that should be there. */
  expect(length: number): Promise<Uint8Array> {
    return readExpected(this.opened.source, this.position, length);
  }

  async take(length: number): Promise<Uint8Array> {
    const bytes = await this.expect(length);
    if (bytes.length < length)
      throw truncated(`the file is cut off after ${this.position + bytes.length} bytes`);
    this.position += length;
    this.opened.onBytes?.(bytes);
    this.opened.source.discardBefore?.(this.position);
    return bytes;
  }

  /** A connection that breaks after the last byte has still delivered the file. */
  async isAtEnd(): Promise<boolean> {
    return (await this.peek(1).catch(() => [])).length === 0;
  }

  async close(): Promise<void> {
    await this.opened.source.close?.();
  }
}
