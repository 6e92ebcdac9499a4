// A frame of an update: the same bytes as the whole file's, from the base's where that is shorter.
import { concat } from '../../base/bytes.js';
import { type BaseRange, RANGE_BYTES, writeRanges } from '../../container/change.js';
import type { Piece } from '../../engine/elements.js';
import { assembleFrame, codeChange } from '../../engine/encoder.js';
import type { Wasm } from '../../engine/wasm.js';
import { withOffsets } from '../pieces/pieces.js';
import type { QuantizedFrame } from '../quantize/quantize-frame.js';

// What a piece takes in the list of segments, once it has a block of its own.
const SEGMENT_BYTES = 3;
const UNCHANGED_BYTES = 1;

export interface FrameBase {
  /** The base's bytes, each in the place of the frame's. */
  bytes: Uint8Array;
  /** By the number of the piece. */
  ranges: Map<number, BaseRange>;
}

/** Makes one of ranges that follow each other in both files. */
export function joined(ranges: Iterable<BaseRange>): BaseRange[] {
  const all: BaseRange[] = [];
  for (const range of ranges) {
    const last = all.at(-1);
    if (last && last.at + last.length === range.at && last.source + last.length === range.source)
      last.length += range.length;
    else all.push({ ...range });
  }
  return all;
}

export interface CodedFrame {
  /** By the number of the piece. */
  blocks: ReadonlyMap<number, Uint8Array>;
  storedBytes: Float64Array;
}

/** The stored bytes of the change, and each piece's share. Undefined where the base is of no help. */
export function encodeChange(
  wasm: Wasm,
  quantized: QuantizedFrame,
  pieces: Piece[],
  whole: CodedFrame,
  base: FrameBase,
) {
  const { restored } = quantized;
  const before = wasm.put(base.bytes);
  const changes = new Map<number, Uint8Array>();
  const used: BaseRange[] = [];
  for (const [piece, at, i] of withOffsets(pieces)) {
    const range = base.ranges.get(i);
    if (!range) continue;
    const codes = quantized.pieces.get(i)?.codes;
    const block =
      codes?.codeChange(restored.address + at, before + at) ??
      codeChange(wasm, restored.address + at, piece, before + at);
    const last = used.at(-1);
    const goesOn =
      last && last.at + last.length === at && last.source - last.at === range.source - at;
    const pays =
      goesOn && block.length === UNCHANGED_BYTES
        ? true
        : block.length + SEGMENT_BYTES + (goesOn ? 0 : RANGE_BYTES) < whole.storedBytes[i];
    if (block.length === 0 || !pays) continue;
    changes.set(i, block);
    used.push(range);
  }
  if (changes.size === 0) return undefined;

  const ranges = writeRanges(joined(used));
  const isUnchanged =
    changes.size === pieces.length &&
    [...changes.values()].every(({ length }) => length === UNCHANGED_BYTES);
  if (isUnchanged) {
    const { frame } = assembleFrame(
      wasm,
      restored,
      [{ size: restored.size, element: 'plain' }],
      changes,
    );
    return { stored: concat([ranges, frame]), storedBytes: new Float64Array(pieces.length) };
  }
  const { frame, storedBytes } = assembleFrame(
    wasm,
    restored,
    pieces,
    new Map([...whole.blocks, ...changes]),
  );
  return { stored: concat([ranges, frame]), storedBytes };
}
