// Cuts a file into pieces of one kind each, and gathers the pieces into frames.

import { MIB, sum } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import type { Copy } from '../container/copies.js';
import type { Piece, Usage } from '../engine/elements.js';
import { elementTypeOf } from '../formats/element-types.js';
import type { TensorEntry } from '../formats/format.js';
import type { ModelFile, Region } from '../model/model-file.js';
import type { ModelTensor } from '../model/tensors.js';
import type { Copies } from './analyse/copies.js';
import { columnsOf } from './matrix.js';

/** Completes a piece that starts at this byte of its tensor with what must be loaded for it. */
export type Supply = (piece: Piece, start: number) => Promise<Piece>;

/** How a weight's region is cut and quantized. */
export interface Treatment {
  columns: number;
  /** Of the whole tensor. */
  usage: Usage;
  breaks: readonly number[];
  /** Absent while it is only looked at. */
  step?: number;
  /** Of the format, for the codec that it will get. */
  version?: number;
  isCalibrated?: boolean;
  /** Called for each pass over the region. */
  startSupply?(): Supply;
}

type CutPiece = Piece & { copy?: Copy; complete?(piece: Piece): Promise<Piece> };

const completed = async ({ complete, ...piece }: CutPiece) => (complete ? complete(piece) : piece);

export interface Cutting {
  frameBytes: number;
  treatments: ReadonlyMap<Region, Treatment>;
  copies: Copies;
}

export interface CutFrame {
  offset: number;
  size: number;
  pieces: CutPiece[];
  /** Whether later copies read from it. */
  isHeld?: boolean;
  copy?: Copy;
}

// A shorter piece, such as half a row at the end of a shard, is not worth a grid.
const SHORTEST_QUANTIZED = 1024;

/** How much of the original a frame should cover. Half as much again still fits a part. */
export const frameBytesFor = (partBytes = Infinity) => Math.min(MIB, Math.floor(partBytes / 2));

export const isTouched = ({ regions }: ModelFile, { treatments }: Cutting) =>
  treatments.size > 0 && regions.some((region) => treatments.has(region));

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

/**
 * The cuts depend on the tensor alone, not on where it lies, so identical tensors are coded alike.
 * `breaks` are positions in the tensor that no piece may cross; the row around each is cut off.
 */
function* piecesOf(
  region: Region,
  frameBytes: number,
  breaks: readonly number[] = [],
  rowLength?: number,
): Generator<Piece> {
  if (region.tensor.sections) {
    const most = frameBytes - (frameBytes % 8);
    for (const section of region.tensor.sections) {
      for (let left = section.size; left > 0; left -= most)
        yield { ...section, size: Math.min(left, most) };
    }
    return;
  }
  const { width, columns: usualColumns = 0, ...kind } = kindOf(region.tensor);
  const columns = rowLength ?? usualColumns;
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

function* piecesOfWeight(
  region: Region,
  frameBytes: number,
  treatment: Treatment,
): Generator<CutPiece> {
  const { columns, usage, breaks, step } = treatment;
  const { outputsAreColumns, taps } = usage;
  const rowBytes = columns * kindOf(region.tensor).width;
  const supply = treatment.startSupply?.();
  let at = region.start ?? 0;
  for (const piece of piecesOf(region, frameBytes, breaks, columns)) {
    const [start, end] = [at, at + piece.size];
    at = end;
    const rowShifts = usage.rowShifts?.slice(start / rowBytes, end / rowBytes);
    if (piece.element === 'plain' || (piece.size < SHORTEST_QUANTIZED && !usage.inBytes))
      yield piece;
    else
      yield {
        ...piece,
        usage: piece.columns ? { ...usage, rowShifts } : { outputsAreColumns, taps },
        step,
        ...(supply && { complete: (cut) => supply(cut, start) }),
      };
  }
}

/** A weight's pieces without the rest of its files. `start` is a piece's position in the tensor. */
export async function* readPieces(
  { regions }: ModelTensor,
  treatment: Treatment,
  pieceBytes = MIB,
): AsyncGenerator<{ piece: Piece; start: number; bytes: Uint8Array }> {
  for (const { file, region } of regions) {
    for (const [piece, at] of withOffsets([...piecesOfWeight(region, pieceBytes, treatment)])) {
      const bytes = await file.source.read(region.offset + at, piece.size);
      yield { piece: await completed(piece), start: (region.start ?? 0) + at, bytes };
    }
  }
}

function* piecesOfCopy(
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

function* piecesOfFile(
  { format, regions, source }: ModelFile,
  { frameBytes, treatments, copies }: Cutting,
): Generator<CutPiece> {
  let at = 0;
  function* fillUpTo(end: number): Generator<Piece> {
    while (at < end) {
      const size = Math.min(frameBytes, end - at);
      yield { size, element: format === 'unknown' ? 'unknown' : 'plain' };
      at += size;
    }
  }
  for (const [i, region] of regions.entries()) {
    if (region.offset < at || region.length === 0) continue; // Another name for bytes already covered.
    yield* fillUpTo(region.offset);
    const [copy, treatment] = [copies.of.get(region), treatments.get(region)];
    const pieces = copy
      ? piecesOfCopy(region, frameBytes, copy)
      : treatment
        ? piecesOfWeight(region, frameBytes, treatment)
        : piecesOf(region, frameBytes);
    for (const piece of pieces) yield { ...piece, region: i };
    at += region.length;
  }
  yield* fillUpTo(source.size ?? Infinity);
}

/** Endless for a stream whose size is not known. */
export function* cutFrames(file: ModelFile, cutting: Cutting): Generator<CutFrame> {
  const { frameBytes } = cutting;
  let frame: CutFrame = { offset: 0, size: 0, pieces: [] };
  for (const piece of piecesOfFile(file, cutting)) {
    const isFull = frame.size >= 0.75 * frameBytes || frame.size + piece.size > 1.5 * frameBytes;
    if (frame.size > 0 && (isFull || frame.copy || piece.copy)) {
      yield frame;
      frame = { offset: frame.offset + frame.size, size: 0, pieces: [] };
    }
    frame.pieces.push(piece);
    frame.size += piece.size;
    frame.copy = piece.copy;
    frame.isHeld ||= cutting.copies.held.has(file.regions[piece.region ?? -1]);
  }
  if (frame.size > 0) yield frame;
}

/** For the frame in which a stream ends. */
function cutShort(pieces: Piece[], size: number): Piece[] {
  const whole = [...withOffsets(pieces)]
    .filter(([piece, at]) => at + piece.size <= size)
    .map(([piece]) => piece);
  return [...whole, { size: size - sum(whole, (piece) => piece.size), element: 'unknown' }];
}

export async function* readFrames(
  { path, source }: ModelFile,
  frames: Iterable<CutFrame>,
): AsyncGenerator<CutFrame & { bytes: Uint8Array }> {
  const isSizeKnown = source.size !== undefined;
  for (const frame of frames) {
    const bytes = await source.read(frame.offset, frame.size);
    if (bytes.length === frame.size) {
      const isComplete = frame.pieces.every(({ complete }) => !complete);
      const pieces = isComplete ? frame.pieces : [];
      for (const piece of isComplete ? [] : frame.pieces) pieces.push(await completed(piece));
      yield { ...frame, pieces, bytes };
      continue;
    }
    if (isSizeKnown)
      throw new TensorpressError('IO', `${path || 'the input'} shrank while it was read`);
    if (bytes.length > 0)
      yield { ...frame, size: bytes.length, pieces: cutShort(frame.pieces, bytes.length), bytes };
    return;
  }
}
