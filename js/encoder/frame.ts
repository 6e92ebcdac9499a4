// Stage 7: from a stretch of the original to one record. Any thread can do it.
import { COPY_BYTES, type Copy, writeCopy } from '../container/copies.js';
import { COPY, HEAD_BYTES, writeHead } from '../container/records.js';
import { checksumAt, checksumOf } from '../engine/decoder.js';
import type { Piece } from '../engine/elements.js';
import { assembleFrame, type Distortion } from '../engine/encoder.js';
import { withWasm } from '../engine/wasm.js';
import type { Task } from '../threads/task.js';
import { code } from './code.js';
import { quantize } from './quantize.js';

export interface EncodeArgs {
  version: number;
  kind: number;
  offset: number;
  pieces: Piece[];
}

export interface EncodedFrame {
  /** The whole record. */
  bytes: Uint8Array;
  /** Both by the number of the piece. */
  storedBytes: Float64Array;
  distortions: Map<number, Distortion>;
}

export const encodeFrame: Task<EncodeArgs, EncodedFrame> = {
  name: 'encode',
  run: (original, { version, kind, offset, pieces }) =>
    withWasm((wasm) => {
      const quantized = quantize(wasm, original, pieces);
      const { restored } = quantized;
      const { frame, storedBytes } = assembleFrame(
        wasm,
        restored,
        pieces,
        code(quantized),
        version,
      );
      const bytes = new Uint8Array(HEAD_BYTES + frame.length);
      bytes.set(frame, HEAD_BYTES);
      const checksum = checksumAt(wasm, restored.address, restored.size, BigInt(offset));
      writeHead(bytes, { kind, stored: bytes.length - HEAD_BYTES, size: restored.size, checksum });
      const distortions = new Map(
        [...quantized.pieces].map(([i, { distortion }]) => [i, distortion]),
      );
      return { bytes, storedBytes, distortions };
    }),
};

/** The record of a copy that restores these bytes. */
export function encodeCopy(restored: Uint8Array, offset: number, copy: Copy): EncodedFrame {
  const bytes = new Uint8Array(HEAD_BYTES + COPY_BYTES);
  const checksum = checksumOf(restored, BigInt(offset));
  writeHead(bytes, { kind: COPY, stored: COPY_BYTES, size: restored.length, checksum });
  writeCopy(bytes.subarray(HEAD_BYTES), copy);
  return { bytes, storedBytes: Float64Array.of(COPY_BYTES), distortions: new Map() };
}
