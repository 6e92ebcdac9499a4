// Cuts a region into pieces of one kind each. The cuts depend on the tensor alone, not on where it
// lies, so identical tensors are coded alike.
import { MIB } from '../../base/bytes.js';
import type { Copy } from '../../container/copies.js';
import type { Piece, Usage } from '../../engine/elements.js';
import { countOf } from '../../engine/encoder.js';
import { elementTypeOf } from '../../formats/element-types.js';
import type { TensorEntry } from '../../formats/format.js';
import type { Region } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { MatrixView } from './matrix.js';
import { columnsOf } from './matrix.js';
import type { Treatment, WeightPiece } from './treatment.js';

export type CutPiece = Piece & { copy?: Copy; complete?(): Promise<Piece> };

// A shorter piece, such as half a row at the end of a shard, is not worth a grid.
const SHORTEST_QUANTIZED = 1024;

/** Each piece, with its position in its frame and its number. */
export function* withOffsets(pieces: readonly Piece[]): Generator<[Piece, at: number, i: number]> {
  let at = 0;
  for (const [i, piece] of pieces.entries()) {
    yield [piece, at, i];
    at += piece.size;
  }
}

function kindOf(tensor: TensorEntry): Omit<Piece, 'size'> & { width: number } {
  const type = elementTypeOf(tensor.dtype);
  // Encoded values have no fixed width, so the encoder is left to look at them.
  if (!type || tensor.storage?.encoding) return { element: 'unknown', width: 1 };
  const { element, width, bits, fields } = type;
  if (tensor.storage?.bigEndian) return { element: `int${8 * width}` as Piece['element'], width };
  return { element, width, fields, columns: bits === 8 * width ? columnsOf(tensor) : 0 };
}

function* piecesOfSections(sections: Piece[], frameBytes: number): Generator<Piece> {
  const most = frameBytes - (frameBytes % 8);
  for (const section of sections)
    for (let left = section.size; left > 0; left -= most)
      yield { ...section, size: Math.min(left, most) };
}

/** Where a stretch that starts or ends within a row must be cut: around that row, and its element. */
function cutsAround(positions: number[], sizes: number[]): number[] {
  return positions.flatMap((at) => [
    at,
    ...sizes.flatMap((size) => [at - (at % size), Math.ceil(at / size) * size]),
  ]);
}

type Stretch = Pick<Region, 'tensor' | 'start' | 'length'>;

/** Whole rows, where one fits a frame. */
export function* piecesOf(
  stretch: Stretch,
  frameBytes: number,
  treatment?: Pick<Treatment, 'breaks' | 'columns'>,
): Generator<Piece> {
  const { tensor, start = 0, length } = stretch;
  if (tensor.sections) return yield* piecesOfSections(tensor.sections, frameBytes);
  const { width, columns: usualColumns = 0, ...kind } = kindOf(tensor);
  const { columns = usualColumns, breaks = [] } = treatment ?? {};
  const rowBytes = columns * width <= frameBytes ? columns * width : 0;
  const unit = rowBytes || width;
  const [units, mostUnits] = [length / unit, Math.floor(frameBytes / unit)];
  // A whole tensor gets equal pieces, rather than full ones and a stub.
  const isWhole = stretch.start === undefined && breaks.length === 0;
  const stride = unit * (isWhole ? Math.ceil(units / Math.ceil(units / mostUnits)) : mostUnits);
  const end = start + length;
  const isRagged = breaks.length > 0 || start % unit !== 0 || end % unit !== 0;
  const cuts = isRagged ? cutsAround([start, end, ...breaks], [unit, width]) : [end];
  for (let at = start; at < end; ) {
    const size = Math.min(at - (at % stride) + stride, ...cuts.filter((cut) => cut > at)) - at;
    if (size % width !== 0) yield { size, element: 'plain' };
    else yield { size, ...kind, columns: rowBytes > 0 && size >= rowBytes ? columns : 0 };
    at += size;
  }
}

/** Where a piece of whole rows lies among the rows of its tensor, and among a stack's columns. */
export function placeOf(
  piece: WeightPiece,
  { shape }: TensorEntry,
  { columns, matrices }: MatrixView,
) {
  const rows = countOf(piece) / columns;
  const firstRow = (piece.start / piece.size) * rows;
  const matrix = Math.floor(Math.round(firstRow) / (sizeOfShape(shape) / columns / matrices));
  return { firstRow: Math.round(firstRow), rows, firstColumn: matrix * columns };
}

function usageOf(piece: WeightPiece, tensor: TensorEntry, treatment: Treatment): Usage {
  const { usage, columns, matrices } = treatment;
  const { outputsAreColumns, taps, isSymmetric } = usage;
  if (!piece.columns) return { outputsAreColumns, taps, isSymmetric };
  const { firstRow, rows, firstColumn } = placeOf(piece, tensor, treatment);
  return {
    ...usage,
    rowShifts: usage.rowShifts?.slice(firstRow, firstRow + rows),
    columnShifts:
      matrices > 1
        ? usage.columnShifts?.slice(firstColumn, firstColumn + columns)
        : usage.columnShifts,
  };
}

export function* piecesOfWeight(
  region: Region,
  frameBytes: number,
  treatment: Treatment,
): Generator<CutPiece & WeightPiece> {
  const { matrices, step, usage } = treatment;
  const supply = treatment.startSupply?.();
  const matrix = { tensor: region.tensor, start: region.start, length: region.length / matrices };
  let start = region.start ?? 0;
  for (let i = 0; i < matrices; i++) {
    for (const cut of piecesOf(matrix, frameBytes, treatment)) {
      const piece = { ...cut, start };
      start += cut.size;
      if (cut.element === 'plain' || (cut.size < SHORTEST_QUANTIZED && !usage.grid)) {
        yield piece;
        continue;
      }
      const planned = { ...piece, usage: usageOf(piece, region.tensor, treatment), step };
      yield supply ? { ...planned, complete: () => supply(planned) } : planned;
    }
  }
}

/** A weight's pieces without the rest of its files. */
export async function* readPieces(
  { regions }: ModelTensor,
  treatment: Treatment,
): AsyncGenerator<{ piece: WeightPiece; bytes: Uint8Array }> {
  for (const { file, region } of regions) {
    for (const piece of piecesOfWeight(region, MIB, treatment)) {
      const bytes = await file.source.read(
        region.offset + piece.start - (region.start ?? 0),
        piece.size,
      );
      yield { piece: { ...((await piece.complete?.()) ?? piece), start: piece.start }, bytes };
    }
  }
}

export function* piecesOfCopy(
  { length }: Region,
  frameBytes: number,
  copy: Copy,
): Generator<Piece & { copy: Copy }> {
  const { source, rows, columns, width } = copy;
  const stride = 8 * Math.ceil(length / Math.ceil(length / frameBytes) / 8);
  for (let at = 0; at < length; ) {
    // No stub, as a record may not be longer than what it restores.
    const size = length - at < 1.25 * stride ? length - at : stride;
    const place = width > 0 ? { source, first: at / width } : { source: source + at, first: 0 };
    yield { size, element: 'plain', copy: { ...place, rows, columns, width } };
    at += size;
  }
}
