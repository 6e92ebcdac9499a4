// Makes the codes of one frame's weights. Any thread can do it.
import { MIB } from '../../base/bytes.js';
import type { Distortion, Piece } from '../../engine/elements.js';
import { Codes } from '../../engine/encoder.js';
import type { Address, Wasm } from '../../engine/wasm.js';
import { withOffsets } from '../pieces/pieces.js';

export interface QuantizedFrame {
  /** What the frame will decode to. */
  restored: { address: Address; size: number };
  /** By the number of the piece. */
  pieces: Map<number, { distortion: Distortion; codes?: Codes; block?: Uint8Array }>;
}

export function quantizeFrame(
  wasm: Wasm,
  original: Uint8Array,
  pieces: readonly Piece[],
): QuantizedFrame {
  const address = wasm.put(original);
  const quantized: QuantizedFrame['pieces'] = new Map();
  for (const [piece, at, i] of withOffsets(pieces)) {
    if (piece.earlier) {
      wasm.heap.set(piece.earlier.restored, address + at);
      quantized.set(i, piece.earlier);
    } else if (piece.usage && piece.step) {
      const codes = new Codes(wasm, address + at, piece, piece.usage, piece.step);
      quantized.set(i, { codes, distortion: codes.distortion });
    }
  }
  return { restored: { address, size: original.length }, pieces: quantized };
}

// Larger couplings take longer to send to a worker than a frame takes to code.
const MOST_SENT_COUPLINGS = 16 * MIB;

/** Feedback may take the errors of one piece on to the next. */
export const staysHere = ({ usage }: Piece) =>
  usage?.feedback?.carried || Number(usage?.feedback?.couplings.byteLength) > MOST_SENT_COUPLINGS;
