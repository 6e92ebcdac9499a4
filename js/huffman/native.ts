import { allocateBytes, bytesOf, concat, KIB, viewOf } from '../base/bytes.js';
import { corrupt, truncated, unsupported } from '../base/errors.js';
import { restoreFrame } from '../engine/decoder.js';
import { encodeHuffmanFrame } from '../engine/encoder.js';
import { withWasm } from '../engine/wasm.js';

// The native format: a version byte, a 32-bit length, then for each 256 KiB a 32-bit size and a frame.
const VERSION = 1;
const FRAME_BYTES = 256 * KIB;
const SMALLEST_FRAME = 4 + 3;

const uint32 = (value: number) => bytesOf(Uint32Array.of(value));

export function encodeNative(data: Uint8Array): Uint8Array<ArrayBuffer> {
  const chunks: Uint8Array[] = [Uint8Array.of(VERSION), uint32(data.length)];
  for (let at = 0; at < data.length; at += FRAME_BYTES) {
    const stretch = data.subarray(at, at + FRAME_BYTES);
    const coded = encodeHuffmanFrame(stretch);
    chunks.push(uint32(coded.length), coded);
  }
  return concat(chunks);
}

export function decodeNative(coded: Uint8Array): Uint8Array<ArrayBuffer> {
  if (coded.length > 0 && coded[0] !== VERSION)
    throw unsupported(`coded starts with ${coded[0]}, which is no native Huffman version`);
  const view = viewOf(coded);
  let at = 1;
  const need = (size: number) => {
    if (at + size > coded.length) throw truncated(`coded is cut off after ${coded.length} bytes`);
  };
  const readSize = () => {
    need(4);
    at += 4;
    return view.getUint32(at - 4, true);
  };
  const length = readSize();
  need(Math.ceil(length / FRAME_BYTES) * SMALLEST_FRAME);
  const data = allocateBytes(length);
  for (let done = 0; done < length; done += FRAME_BYTES) {
    const size = readSize();
    need(size);
    const count = Math.min(FRAME_BYTES, length - done);
    withWasm((wasm) =>
      data.set(restoreFrame(wasm, coded.subarray(at, at + size), count).bytes, done),
    );
    at += size;
  }
  if (at < coded.length) throw corrupt('stray bytes follow the coded data');
  return data;
}
