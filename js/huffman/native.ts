import { withWasm } from '../engine/wasm.js';
import { corrupt, truncated, unsupported } from '../errors.js';
import { allocateBytes, bytesOf, concat, KIB, viewOf } from '../io/bytes.js';

// The native format: a version byte, a 32-bit length, then for each piece a 32-bit size and a frame.
const VERSION = 1;
const PIECE = 256 * KIB;
const SMALLEST_PIECE = 4 + 3;

const uint32 = (value: number) => bytesOf(Uint32Array.of(value));

export function encodeNative(data: Uint8Array): Uint8Array<ArrayBuffer> {
  const chunks: Uint8Array[] = [Uint8Array.of(VERSION), uint32(data.length)];
  for (let at = 0; at < data.length; at += PIECE) {
    const piece = data.subarray(at, at + PIECE);
    const coded = withWasm((wasm) =>
      wasm.output(wasm.kernels.huffmanEncodeBlock(wasm.put(piece), piece.length)).slice(),
    );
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
  need(Math.ceil(length / PIECE) * SMALLEST_PIECE);
  const data = allocateBytes(length);
  for (let done = 0; done < length; done += PIECE) {
    const size = readSize();
    need(size);
    const count = Math.min(PIECE, length - done);
    withWasm((wasm) => {
      const out = wasm.allocate(count);
      wasm.check(
        wasm.kernels.decodeFrame(wasm.put(coded.subarray(at, at + size)), size, out, count),
      );
      data.set(wasm.view(out, count), done);
    });
    at += size;
  }
  if (at < coded.length) throw corrupt('stray bytes follow the coded data');
  return data;
}
