// A copy restores bytes that earlier, held frames have restored already, as they are or transposed.
import { countLeading, MIB, viewOf } from '../base/bytes.js';
import { corrupt, located, overLimit } from '../base/errors.js';
import { checksumOf } from '../engine/decoder.js';
import type { FrameArgs } from './decode-frame.js';

export const COPY_BYTES = 21;
export const MOST_HELD_BYTES = 512 * MIB;

export interface Copy {
  /** Where the bytes lie in the original, or the matrix that is transposed. */
  source: number;
  /** The matrix, and the number of its transpose's elements that come before this copy. */
  rows: number;
  columns: number;
  first: number;
  /** Of an element; 0 for a plain copy. */
  width: number;
}

export function parseCopy(bytes: Uint8Array): Copy {
  if (bytes.length !== COPY_BYTES) throw corrupt('a copy is damaged');
  const view = viewOf(bytes);
  const [rows, columns, first] = [8, 12, 16].map((at) => view.getUint32(at, true));
  return { source: Number(view.getBigUint64(0, true)), rows, columns, first, width: bytes[20] };
}

export function writeCopy(bytes: Uint8Array, { source, rows, columns, first, width }: Copy): void {
  const view = viewOf(bytes);
  view.setBigUint64(0, BigInt(source), true);
  for (const [i, value] of [rows, columns, first].entries()) view.setUint32(8 + 4 * i, value, true);
  bytes[20] = width;
}

/** How many bytes a copy of this size reads from. */
export const reachOf = ({ rows, columns, width }: Copy, size: number) =>
  width > 0 ? rows * columns * width : size;

interface HeldFrame {
  offset: number;
  bytes: Uint8Array;
}

export class HeldFrames {
  readonly #frames: HeldFrame[] = [];
  #bytes = 0;

  /** In the order of their offsets. The bytes must not change afterwards. */
  add(offset: number, bytes: Uint8Array): void {
    this.#bytes += bytes.length;
    if (this.#bytes > MOST_HELD_BYTES)
      throw overLimit('the file holds more than 512 MiB for copies');
    this.#frames.push({ offset, bytes });
  }

  fill(out: Uint8Array, copy: Copy): Uint8Array {
    if (copy.width > 0) this.#transpose(out, copy);
    else {
      for (let at = 0; at < out.length; ) {
        const { offset, bytes } = this.#frameAt(copy.source + at, 1);
        const stretch = bytes.subarray(copy.source + at - offset).subarray(0, out.length - at);
        out.set(stretch, at);
        at += stretch.length;
      }
    }
    return out;
  }

  /** Fills and verifies what a `copy` record stands for. */
  restore(
    stored: Uint8Array,
    { size, offset, checksum }: FrameArgs,
    into?: Uint8Array,
  ): Uint8Array {
    try {
      const bytes = this.fill(into ?? new Uint8Array(size), parseCopy(stored));
      if (checksumOf(bytes, BigInt(offset)) !== checksum)
        throw corrupt('its checksum does not match');
      return bytes;
    } catch (error) {
      throw located(`the frame for byte ${offset}`, error);
    }
  }

  #frameAt(position: number, length: number): HeldFrame {
    const frame = this.#frames[countLeading(this.#frames, ({ offset }) => offset <= position) - 1];
    if (frame && position + length <= frame.offset + frame.bytes.length) return frame;
    throw corrupt('it copies bytes that are not held');
  }

  /** Row by row of the source, so that reading stays in the cache. */
  #transpose(out: Uint8Array, { source, rows, columns, first, width }: Copy): void {
    const count = out.length / width;
    if (count % 1 !== 0 || first + count > rows * columns) throw corrupt('a copy is damaged');
    const to = viewOf(out);
    let [from, start, end] = [to, 0, 0];
    for (let i = 0; i < Math.min(rows, count); i++) {
      let position =
        source + (((first + i) % rows) * columns + Math.floor((first + i) / rows)) * width;
      for (let at = i * width; at < out.length; at += rows * width, position += width) {
        if (position < start || position + width > end) {
          const { offset, bytes } = this.#frameAt(position, width);
          [from, start, end] = [viewOf(bytes), offset, offset + bytes.length];
        }
        if (width === 4) to.setUint32(at, from.getUint32(position - start));
        else
          for (let b = 0; b < width; b++) to.setUint8(at + b, from.getUint8(position - start + b));
      }
    }
  }
}
