import { EMPTY, KIB } from '../base/bytes.js';
import { truncated } from '../base/errors.js';
import type { ByteSource } from './reader.js';

const WINDOW = 64 * KIB;

/** Walks through a source, with a window that spares small reads a trip to the disk or the network. */
export class Cursor {
  #window: Uint8Array = EMPTY;
  #windowStart = 0;

  constructor(
    readonly source: ByteSource,
    public position = 0,
  ) {}

  /** What is at hand from the position on, which may be nothing. */
  get buffered(): Uint8Array {
    const at = this.position - this.#windowStart;
    return at < 0 ? EMPTY : this.#window.subarray(at);
  }

  /** NaN where it is not at hand. */
  byteAt(distance: number): number {
    return this.#window[this.position + distance - this.#windowStart] ?? Number.NaN;
  }

  has(count: number): boolean {
    const at = this.position - this.#windowStart;
    return at >= 0 && at + count <= this.#window.length;
  }

  /** At least `count` bytes from the position on, unless the source ends before. */
  async peek(count: number): Promise<Uint8Array> {
    if (this.has(count)) return this.buffered;
    this.#window = await this.source.read(this.position, Math.max(count, WINDOW), count);
    this.#windowStart = this.position;
    return this.#window;
  }

  async take(count: number): Promise<Uint8Array> {
    this.#expect(count);
    const bytes = (await this.peek(count)).subarray(0, count);
    this.skip(count); // A stream's size may be known by now.
    return bytes;
  }

  skip(count: number): void {
    this.#expect(count);
    this.position += count;
  }

  #expect(count: number): void {
    const left = (this.source.size ?? Infinity) - this.position;
    if (count > left)
      throw truncated(
        `${count} bytes should follow offset ${this.position}, but only ${Math.max(0, left)} do`,
      );
  }
}
