// The encoder's kernels.

import type { QuantizedPiece } from '#kernels';
import { bytesOf } from '../base/bytes.js';
import { type Distortion, ELEMENTS, isNibbles, type Piece, type Usage } from './elements.js';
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
  suitsTrellis: boolean;
  /** As in src/analyse/survey.h. */
  peaks: Float32Array;
}

/** A copy in wasm memory. */
export const arrayAt = (
  wasm: Wasm,
  array?: Int8Array | Uint8Array | Int32Array | Float32Array | Float64Array,
) => ({
  data: array ? wasm.put(array) : 0,
  count: array?.length ?? 0,
});

export const pieceAt = (data: Address, { size, element, columns = 0 }: Piece) => ({
  data,
  size,
  element: ELEMENTS.indexOf(element),
  columns,
});

const WEIGHT_BYTES: Partial<Record<Piece['element'], number>> = {
  float32: 4,
  float16: 2,
  bfloat16: 2,
};
export const countOf = ({ size, element }: Piece) => size / (WEIGHT_BYTES[element] ?? 1);

export function usageAt(wasm: Wasm, piece: Piece, usage: Usage) {
  const { outputsAreColumns, taps, spread = 0, feedback } = usage;
  const { errors, firstInput = 0 } = feedback?.carried ?? {};
  const earlier = errors?.subarray(0, firstInput * (piece.columns ?? 0));
  const count = feedback ? (earlier?.length ?? 0) + countOf(piece) : 0;
  const data = wasm.allocate(4 * count);
  if (earlier) wasm.heap.set(bytesOf(earlier), data);
  return {
    outputsAreColumns,
    taps,
    outputsAreEqual: usage.outputsAreEqual ?? false,
    rowShifts: arrayAt(wasm, usage.rowShifts),
    columnShifts: arrayAt(wasm, usage.columnShifts),
    spread,
    offsets: arrayAt(wasm, usage.offsets),
    inputs: feedback?.inputs ?? 0,
    couplings: arrayAt(wasm, feedback?.couplings).data,
    errors: { data, count },
    firstInput,
    order: arrayAt(wasm, feedback?.order),
    mayPredict: !usage.grid,
    isSymmetric: usage.isSymmetric ?? false,
    grid: { unit: 0, largestCode: 0, isOnTrellis: false, block: 0, ...usage.grid },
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
    const { finding, ...measured } = wasm.kernels.surveyPiece(
      pieceAt(wasm.put(bytes), piece),
      usageAt(wasm, piece, usage),
      measuresExact,
      sizes,
    );
    const bytesByRung = [...new Float64Array(wasm.heap.buffer, sizes, RUNGS)];
    return { ...measured, finding: FINDINGS[finding], bytesByRung };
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

  /** Leaves what they restore to at `place`. The weights lie there, unless the piece brings them. */
  constructor(
    private readonly wasm: Wasm,
    place: Address,
    private readonly piece: Piece,
    usage: Usage,
    step: number,
  ) {
    const { original, columns = 0 } = piece;
    const restored = pieceAt(place, piece);
    const source = original
      ? {
          size: original.bytes.length,
          element: original.element,
          columns: isNibbles(usage.grid) ? 2 * columns : columns,
        }
      : piece;
    this.#piece = wasm.own(
      wasm.scope(() => {
        const weights = original ? pieceAt(wasm.put(original.bytes), source) : restored;
        const inWasm = usageAt(wasm, source, usage);
        const quantized = new wasm.kernels.QuantizedPiece(weights, inWasm, step, restored);
        usage.feedback?.carried?.errors.set(
          new Float32Array(wasm.heap.buffer, inWasm.errors.data, inWasm.errors.count),
        );
        return quantized;
      }),
    );
  }

  get distortion(): Distortion {
    return this.#piece.distortion();
  }

  /** The block that stores them. */
  code(): Uint8Array {
    return this.wasm.output(this.#piece.code()).slice();
  }

  /** The block that makes them from the base's weights. Empty if there is none. */
  codeChange(restored: Address, base: Address): Uint8Array {
    return this.wasm.output(this.#piece.codeChange(pieceAt(restored, this.piece), base)).slice();
  }
}

/** As `Codes.codeChange`, for a piece that is exact. */
export const codeChange = (wasm: Wasm, data: Address, piece: Piece, base: Address) =>
  wasm.output(wasm.kernels.codeChange(pieceAt(data, piece), base)).slice();

/** The block of a frame that restores just this stretch of it. Empty if there is none. */
export const blockAt = (stored: Uint8Array, frameSize: number, start: number, size: number) =>
  withWasm((wasm) =>
    wasm.output(wasm.kernels.blockAt(arrayAt(wasm, stored), frameSize, start, size)).slice(),
  );

/** `restored` holds what the frame will decode to. A piece is coded exactly unless it has a block. */
export function assembleFrame(
  wasm: Wasm,
  restored: { address: Address; size: number },
  pieces: readonly Piece[],
  blocks: ReadonlyMap<number, Uint8Array>,
): { frame: Uint8Array; storedBytes: Float64Array } {
  const encoder = wasm.own(new wasm.kernels.FrameEncoder(restored.address, restored.size));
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
