import { ELEMENTS, type Piece } from '../engine/elements.js';
import { type Wasm, withWasm } from '../engine/wasm.js';
import type { Task } from '../threads/task.js';
import { HEAD_BYTES, writeHead } from './layout.js';

export interface PieceResult {
  storedBytes: number;
  finite: boolean;
  /** Sums of squares. These and the step are 0 where the piece stayed exact. */
  signal: number;
  noise: number;
  step: number;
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
const ROW = 11;
const FIRST_RESULT = 6;
const rowOf = ({ size, element, columns = 0, fields = [], step = 0, taps = 0 }: Piece) => [
  size,
  ELEMENTS.indexOf(element),
  columns,
  fields.reduceRight((packed, field) => packed * 256 + field, 0),
  step,
  taps,
];

/** Leaves at `data` what the frame will decode to. */
function encode(wasm: Wasm, original: Uint8Array, pieces: Piece[]) {
  const rows = new Float64Array(pieces.length * ROW);
  for (const [i, piece] of pieces.entries()) rows.set(rowOf(piece), i * ROW);
  const [data, table] = [wasm.put(original), wasm.put(rows)];
  const frame = wasm.output(wasm.kernels.encodeFrame(data, original.length, table, pieces.length));
  rows.set(new Float64Array(wasm.heap.buffer, table, rows.length));
  const results = pieces.map((_, i): PieceResult => {
    const [storedBytes, finite, signal, noise, step] = rows.subarray(
      i * ROW + FIRST_RESULT,
      (i + 1) * ROW,
    );
    return { storedBytes, finite: finite === 1, signal, noise, step };
  });
  return { data, frame, results };
}

export const encodeFrame: Task<EncodeArgs, EncodedFrame> = {
  name: 'encode',
  run: (original, { kind, offset, pieces }) =>
    withWasm((wasm) => {
      const { data, frame, results } = encode(wasm, original, pieces);
      const [stored, size] = [frame.length, original.length];
      const bytes = new Uint8Array(HEAD_BYTES + stored);
      bytes.set(frame, HEAD_BYTES);
      writeHead(bytes, {
        kind,
        stored,
        size,
        checksum: wasm.kernels.checksum(data, size, BigInt(offset)),
      });
      return { bytes, pieces: results };
    }),
};

/** What a piece would decode to. */
export const restorePiece = (original: Uint8Array, piece: Piece): Uint8Array =>
  withWasm((wasm) => wasm.view(encode(wasm, original, [piece]).data, original.length).slice());
