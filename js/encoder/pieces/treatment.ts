// What the stages tell the cut about a file's regions.
import { MIB } from '../../base/bytes.js';
import type { Copy } from '../../container/copies.js';
import type { Piece } from '../../engine/elements.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import type { MatrixView } from './matrix.js';

/** Completes a piece with what must be loaded for it. */
export type Supply = (piece: WeightPiece) => Promise<WeightPiece>;

export type WeightPiece = Piece & { start: number };

/** How a weight's region is cut and quantized. Its `usage` is that of the whole tensor. */
export interface Treatment extends MatrixView {
  /** Positions in the tensor that no piece may cross. */
  breaks: readonly number[];
  /** Absent while it is only looked at. */
  step?: number;
  /** Both are for the catalog. */
  isCalibrated?: boolean;
  hash?: string;
  /** Called for each pass over the region. */
  startSupply?(): Supply;
}

export interface Copies {
  /** What a region's first copy record says, and the region that it reads from. */
  readonly of: ReadonlyMap<Region, Copy & { region: Region }>;
  readonly held: ReadonlySet<Region>;
}

export const NO_COPIES: Copies = { of: new Map(), held: new Set() };

export interface Cutting {
  readonly frameBytes: number;
  readonly treatments: ReadonlyMap<Region, Treatment>;
  readonly copies: Copies;
}

/** How much of the original a frame should cover. Half as much again still fits a part. */
export const frameBytesFor = (partBytes = Infinity) => Math.min(MIB, Math.floor(partBytes / 2));

export const isTouched = ({ regions }: ModelFile, { treatments }: Cutting) =>
  treatments.size > 0 && regions.some((region) => treatments.has(region));
