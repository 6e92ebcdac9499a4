// Cuts a file into pieces of one kind each, and gathers the pieces into frames.

import type { Piece } from '../engine/elements.js';
import { elementTypeOf } from '../formats/element-types.js';
import type { TensorEntry } from '../formats/format.js';
import type { ModelFile, Region } from '../model/model-file.js';
import { sizeOfShape } from '../tensor/shape.js';

export interface PlannedPiece {
  piece: Piece;
  region?: Region;
}

export interface PlannedFrame {
  offset: number;
  size: number;
  pieces: PlannedPiece[];
}

/** The length of a row, as the values lie in the file; 0 for a vector. */
function columnsOf({ shape, outputAxis = 0, storage }: TensorEntry): number {
  const dimensions = (storage?.columnMajor ? shape.toReversed() : shape).filter(
    (size) => size !== 1,
  );
  if (dimensions.length < 2) return 0;
  return sizeOfShape(outputAxis > 0 ? shape.slice(outputAxis) : dimensions.slice(1));
}

function kindOf(tensor: TensorEntry): Omit<Piece, 'size'> & { width: number } {
  const type = elementTypeOf(tensor.dtype);
  // Encoded values have no fixed width, so the encoder is left to look at them.
  if (!type || tensor.storage?.encoding) return { element: 'unknown', width: 1 };
  const { element, width, bits, fields } = type;
  if (tensor.storage?.bigEndian) return { element: `int${8 * width}` as Piece['element'], width };
  return { element, width, fields, columns: bits === 8 * width ? columnsOf(tensor) : 0 };
}

/**
 * The cuts depend on the tensor alone, not on where it lies, so identical tensors are coded alike.
 * `breaks` are positions in the tensor that no piece may cross; the row around each is cut off.
 */
export function* piecesOf(
  region: Region,
  frameBytes: number,
  breaks: readonly number[] = [],
): Generator<Piece> {
  if (region.tensor.sections) {
    const most = frameBytes - (frameBytes % 8);
    for (const section of region.tensor.sections) {
      for (let left = section.size; left > 0; left -= most)
        yield { ...section, size: Math.min(left, most) };
    }
    return;
  }
  const { width, columns = 0, ...kind } = kindOf(region.tensor);
  const { start = 0, length } = region;
  const rowBytes = columns * width <= frameBytes ? columns * width : 0;
  const unit = rowBytes || width;
  const most = Math.floor(frameBytes / unit);
  const units = length / unit;
  // Equal pieces, rather than full ones and a stub.
  const stride =
    unit *
    (region.start === undefined && breaks.length === 0
      ? Math.ceil(units / Math.ceil(units / most))
      : most);
  const end = start + length;
  const around = (at: number) =>
    [unit, width].flatMap((size) => [at - (at % size), Math.ceil(at / size) * size]);
  // Most tensors start and end with a row, and need no cut but the last.
  const isRagged = breaks.length > 0 || start % unit !== 0 || end % unit !== 0;
  const cuts = isRagged ? [start, end, ...breaks].flatMap((at) => [at, ...around(at)]) : [end];
  for (let at = start; at < end; ) {
    const size = Math.min(at - (at % stride) + stride, ...cuts.filter((cut) => cut > at)) - at;
    if (size % width !== 0) yield { size, element: 'plain' };
    else yield { size, ...kind, columns: rowBytes > 0 && size >= rowBytes ? columns : 0 };
    at += size;
  }
}

export type CutRegion = (region: Region, frameBytes: number) => Iterable<Piece>;

function* piecesOfFile(
  { format, regions, source }: ModelFile,
  frameBytes: number,
  cut: CutRegion,
): Generator<PlannedPiece> {
  let at = 0;
  function* fillUpTo(end: number): Generator<PlannedPiece> {
    while (at < end) {
      const size = Math.min(frameBytes, end - at);
      yield { piece: { size, element: format === 'unknown' ? 'unknown' : 'plain' } };
      at += size;
    }
  }
  for (const region of regions) {
    if (region.offset < at || region.length === 0) continue; // Another name for bytes already covered.
    yield* fillUpTo(region.offset);
    for (const piece of cut(region, frameBytes)) yield { piece, region };
    at += region.length;
  }
  yield* fillUpTo(source.size ?? Infinity);
}

/** Endless for a stream whose size is not known. */
export function* planFrames(
  file: ModelFile,
  frameBytes: number,
  cut: CutRegion = piecesOf,
): Generator<PlannedFrame> {
  let frame: PlannedFrame = { offset: 0, size: 0, pieces: [] };
  for (const planned of piecesOfFile(file, frameBytes, cut)) {
    if (frame.size >= 0.75 * frameBytes || frame.size + planned.piece.size > 1.5 * frameBytes) {
      yield frame;
      frame = { offset: frame.offset + frame.size, size: 0, pieces: [] };
    }
    frame.pieces.push(planned);
    frame.size += planned.piece.size;
  }
  if (frame.size > 0) yield frame;
}
