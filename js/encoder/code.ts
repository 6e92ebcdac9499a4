// Stage 6: from codes to blocks. Exact pieces get theirs within the frame, where they can share one.
import type { QuantizedFrame } from './quantize.js';

/** By the number of the piece. */
export const code = ({ pieces }: QuantizedFrame): Map<number, Uint8Array> =>
  new Map([...pieces].map(([i, piece]) => [i, piece.codes ? piece.codes.code() : piece.block]));
