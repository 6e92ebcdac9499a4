// Gathers a file's pieces into frames, and reads them.

import { sum } from '../../base/bytes.js';
import { TensorpressError } from '../../base/errors.js';
import type { Copy } from '../../container/copies.js';
import type { Piece } from '../../engine/elements.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { CutPiece } from './pieces.js';
import { piecesOf, piecesOfCopy, piecesOfWeight, withOffsets } from './pieces.js';
import type { Cutting } from './treatment.js';

export interface CutFrame {
  offset: number;
  size: number;
  pieces: CutPiece[];
  /** Whether later copies read from it. */
  isHeld?: boolean;
  copy?: Copy;
}

// In frames' sizes. A frame closes early rather than cut a piece, which would cost it a table more.
const [FULL_FROM, FULLEST] = [0.75, 1.5];

function piecesOfRegion(
  region: Region,
  { frameBytes, treatments, copies }: Cutting,
): Iterable<CutPiece> {
  const [copy, treatment] = [copies.of.get(region), treatments.get(region)];
  if (copy) return piecesOfCopy(region, frameBytes, copy);
  return treatment ? piecesOfWeight(region, frameBytes, treatment) : piecesOf(region, frameBytes);
}

function* piecesOfFile(
  { format, regions, source }: ModelFile,
  cutting: Cutting,
): Generator<CutPiece> {
  let at = 0;
  function* fillUpTo(end: number): Generator<Piece> {
    while (at < end) {
      const size = Math.min(cutting.frameBytes, end - at);
      yield { size, element: format === 'unknown' ? 'unknown' : 'plain' };
      at += size;
    }
  }
  for (const [i, region] of regions.entries()) {
    if (region.offset < at || region.length === 0) continue; // Another name for bytes already covered.
    yield* fillUpTo(region.offset);
    for (const piece of piecesOfRegion(region, cutting)) yield { ...piece, region: i };
    at += region.length;
  }
  yield* fillUpTo(source.size ?? Infinity);
}

/** Endless for a stream whose size is not known. */
export function* cutFrames(file: ModelFile, cutting: Cutting): Generator<CutFrame> {
  const { frameBytes } = cutting;
  let frame: CutFrame = { offset: 0, size: 0, pieces: [] };
  for (const piece of piecesOfFile(file, cutting)) {
    const isFull =
      frame.size >= FULL_FROM * frameBytes || frame.size + piece.size > FULLEST * frameBytes;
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

async function completed(pieces: CutPiece[]): Promise<Piece[]> {
  if (!pieces.some(({ complete }) => complete)) return pieces;
  const all: Piece[] = [];
  for (const piece of pieces)
    all.push(piece.complete ? { ...(await piece.complete()), region: piece.region } : piece);
  return all;
}

export async function* readFrames(
  { path, source }: ModelFile,
  frames: Iterable<CutFrame>,
): AsyncGenerator<CutFrame & { bytes: Uint8Array }> {
  const isSizeKnown = source.size !== undefined;
  for (const frame of frames) {
    const bytes = await source.read(frame.offset, frame.size);
    if (bytes.length === frame.size) {
      yield { ...frame, pieces: await completed(frame.pieces), bytes };
      continue;
    }
    if (isSizeKnown)
      throw new TensorpressError('IO', `${path || 'the input'} shrank while it was read`);
    if (bytes.length > 0)
      yield { ...frame, size: bytes.length, pieces: cutShort(frame.pieces, bytes.length), bytes };
    return;
  }
}
