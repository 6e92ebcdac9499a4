// The encoder's kernels.
import type { QuantizedPiece } from '#kernels';
import { ELEMENTS, type Piece, type Usage } from './elements.js';
import { type Address, type Wasm, withWasm } from './wasm.js';

// In the order of Finding in src/analyse/survey.h.
const FINDINGS = [
  'ordinary',
  'notFinite',
  'outOfRange',
  'sentinels',
  'mask',
  'computed',
  'zeros',
] as const;
export type Finding = (typeof FINDINGS)[number];

/** Sizes are predicted for steps from `COARSEST_RUNG` down, two to an octave. */
export const RUNGS = 14;
export const COARSEST_RUNG = 4;

export interface PieceSurvey {
  finding: Finding;
  /** 0 where it was not measured. */
  exactBytes: number;
  bytesByRung: number[];
  /** Of the format, for the codec that it will get. */
  version: number;
}

export interface Distortion {
  /** Sums of squares. */
  signal: number;
  noise: number;
  medianStep: number;
}

const pieceAt = (data: Address, { size, element, columns = 0 }: Piece) => ({
  data,
  size,
  element: ELEMENTS.indexOf(element),
  columns,
});

function usageAt(wasm: Wasm, { outputsAreColumns, taps, rowShifts, columnShifts }: Usage) {
  return {
    outputsAreColumns,
    taps,
    rowShifts: rowShifts ? wasm.put(rowShifts) : 0,
    rows: rowShifts?.length ?? 0,
    columnShifts: columnShifts ? wasm.put(columnShifts) : 0,
    columns: columnShifts?.length ?? 0,
  };
}

export const surveyPiece = (
  bytes: Uint8Array,
  piece: Piece,
  usage: Usage,
  measuresExact: boolean,
) =>
  withWasm((wasm): PieceSurvey => {
    const sizes = wasm.allocate(8 * RUNGS);
    const { finding, exactBytes, version } = wasm.kernels.surveyPiece(
      pieceAt(wasm.put(bytes), piece),
      usageAt(wasm, usage),
      measuresExact,
      sizes,
    );
    const bytesByRung = [...new Float64Array(wasm.heap.buffer, sizes, RUNGS)];
    return { finding: FINDINGS[finding], exactBytes, bytesByRung, version };
  });

/** For the elements of a matrix from number `first` on. The sums of its stretches add up. */
export const fingerprintsOf = (
  bytes: Uint8Array,
  width: number,
  [rows, columns]: number[],
  first: number,
) =>
  withWasm((wasm) =>
    wasm.kernels.fingerprint(
      wasm.put(bytes),
      bytes.length,
      width,
      BigInt(rows),
      BigInt(columns),
      BigInt(first),
    ),
  );

export const crc32 = (bytes: Uint8Array, before: number) =>
  withWasm((wasm) => wasm.kernels.crc32(wasm.put(bytes), bytes.length, before));

export const encodeHuffmanFrame = (data: Uint8Array) =>
  withWasm((wasm) =>
    wasm.output(wasm.kernels.encodeHuffmanFrame(wasm.put(data), data.length)).slice(),
  );

/** A piece's integer codes and their factors. They last until the scope of `wasm` ends. */
export class Codes {
  readonly #piece: QuantizedPiece;

  constructor(
    private readonly wasm: Wasm,
    weights: Address,
    private readonly piece: Piece,
    usage: Usage,
    step: number,
  ) {
    this.#piece = wasm.own(
      new wasm.kernels.QuantizedPiece(pieceAt(weights, piece), usageAt(wasm, usage), step),
    );
  }

  /** Writes the weights that the codes stand for. */
  restoreTo(out: Address): Distortion {
    return this.#piece.restoreTo(out, this.piece.size);
  }

  /** The block that stores them. */
  code(): Uint8Array {
    return this.wasm.output(this.#piece.code()).slice();
  }
}

/** `restored` holds what the frame will decode to. A piece is coded exactly unless it has a block. */
export function assembleFrame(
  wasm: Wasm,
  restored: { address: Address; size: number },
  pieces: readonly Piece[],
  blocks: ReadonlyMap<number, Uint8Array>,
  version: number,
): { frame: Uint8Array; storedBytes: Float64Array } {
  const encoder = wasm.own(new wasm.kernels.FrameEncoder(restored.address, restored.size, version));
  for (const [i, { size, element, columns = 0, fields = [] }] of pieces.entries()) {
    const block = blocks.get(i);
    const packedFields = fields.reduceRight((packed, field) => packed * 256 + field, 0);
    wasm.check(
      block
        ? encoder.addCoded(size, wasm.put(block), block.length)
        : encoder.addExact(size, ELEMENTS.indexOf(element), columns, packedFields),
    );
  }
  const frame = wasm.output(encoder.finish());
  return { frame, storedBytes: Float64Array.from(pieces, (_, i) => encoder.storedBytes(i)) };
}
