import { withWasm } from '../engine/wasm.js';
import type { Task } from '../threads/task.js';
import { HEAD_BYTES, writeHead } from './layout.js';

// In the order of Element in src/codec/encoders.h.
const ELEMENTS = [
  'unknown',
  'plain',
  'int8',
  'int16',
  'int32',
  'int64',
  'float16',
  'bfloat16',
  'float32',
  'record',
] as const;
export type Element = (typeof ELEMENTS)[number];

/** A run of bytes of one kind. */
export interface Piece {
  size: number;
  element: Element;
  /** Elements in a row, or 0. */
  columns?: number;
  /** The sizes of a record's fields. */
  fields?: readonly number[];
}

export interface PieceResult {
  storedBytes: number;
}

export interface EncodeArgs {
  kind: number;
  offset: number;
  pieces: Piece[];
}

export interface EncodedFrame {
  /** The whole record. */
  bytes: Uint8Array;
  pieces: PieceResult[];
}

// PieceRow in bindings/encoder.cpp.
const ROW = 5;
const rowOf = ({ size, element, columns = 0, fields = [] }: Piece) => [
  size,
  ELEMENTS.indexOf(element),
  columns,
  fields.reduceRight((packed, field) => packed * 256 + field, 0),
];

export const encodeFrame: Task<EncodeArgs, EncodedFrame> = {
  name: 'encode',
  run: (original, { kind, offset, pieces }) =>
    withWasm((wasm) => {
      const { kernels } = wasm;
      const size = original.length;
      const rows = new Float64Array(pieces.length * ROW);
      for (const [i, piece] of pieces.entries()) rows.set(rowOf(piece), i * ROW);
      const data = wasm.put(original);
      const table = wasm.put(rows);
      const frame = wasm.output(kernels.encodeFrame(data, size, table, pieces.length));
      const stored = frame.length;
      const bytes = new Uint8Array(HEAD_BYTES + stored);
      bytes.set(frame, HEAD_BYTES);
      writeHead(bytes, {
        kind,
        stored,
        size,
        checksum: kernels.checksum(data, size, BigInt(offset)),
      });
      rows.set(new Float64Array(wasm.heap.buffer, table, rows.length));
      return { bytes, pieces: pieces.map((_, i) => ({ storedBytes: rows[i * ROW + 4] })) };
    }),
};
