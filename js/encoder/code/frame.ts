// Stage 7: from a stretch of the original to one record. Any thread can do it.

import { COPY_BYTES, type Copy, writeCopy } from '../../container/copies.js';
import {
  CHANGE,
  COPY,
  HEAD_BYTES,
  HELD,
  HELD_CHANGE,
  type Head,
  writeHead,
} from '../../container/records.js';
import { checksumAt, checksumOf } from '../../engine/decoder.js';
import type { Distortion, Piece } from '../../engine/elements.js';
import { assembleFrame } from '../../engine/encoder.js';
import { withWasm } from '../../engine/wasm.js';
import type { Task } from '../../threads/task.js';
import type { QuantizedFrame } from '../quantize/quantize-frame.js';
import { quantizeFrame } from '../quantize/quantize-frame.js';
import type { FrameBase } from './change-frame.js';
import { encodeChange } from './change-frame.js';

export interface EncodeArgs {
  kind: number;
  offset: number;
  pieces: Piece[];
  /** Set where an update is written too. */
  base?: FrameBase;
}

export interface EncodedFrame {
  /** The whole record. */
  bytes: Uint8Array;
  /** Both by the number of the piece. */
  storedBytes: Float64Array;
  distortions: Map<number, Distortion>;
  /** The update's record, where it differs. */
  change?: Pick<EncodedFrame, 'bytes' | 'storedBytes'>;
}

function recordOf(stored: Uint8Array, head: Omit<Head, 'stored'>): Uint8Array {
  const bytes = new Uint8Array(HEAD_BYTES + stored.length);
  writeHead(bytes, { ...head, stored: stored.length });
  bytes.set(stored, HEAD_BYTES);
  return bytes;
}

/** By the number of the piece. Exact pieces get theirs within the frame, where they can share one. */
function blocksOf({ pieces }: QuantizedFrame): Map<number, Uint8Array> {
  const blocks = new Map<number, Uint8Array>();
  for (const [i, { codes, block = codes?.code() }] of pieces) if (block) blocks.set(i, block);
  return blocks;
}

export const encodeFrame: Task<EncodeArgs, EncodedFrame> = {
  name: 'encode',
  run: (original, { kind, offset, pieces, base }) =>
    withWasm((wasm) => {
      const quantized = quantizeFrame(wasm, original, pieces);
      const { restored } = quantized;
      const head = {
        kind,
        size: restored.size,
        checksum: checksumAt(wasm, restored.address, restored.size, BigInt(offset)),
      };
      const blocks = blocksOf(quantized);
      const { frame, storedBytes } = assembleFrame(wasm, restored, pieces, blocks);
      const bytes = recordOf(frame, head);
      const distortions = new Map(
        [...quantized.pieces].map(([i, { distortion }]) => [i, distortion]),
      );
      const change = base && encodeChange(wasm, quantized, pieces, { blocks, storedBytes }, base);
      if (!change || HEAD_BYTES + change.stored.length >= bytes.length)
        return { bytes, storedBytes, distortions };
      const record = recordOf(change.stored, {
        ...head,
        kind: kind === HELD ? HELD_CHANGE : CHANGE,
      });
      return {
        bytes,
        storedBytes,
        distortions,
        change: { bytes: record, storedBytes: change.storedBytes },
      };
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
