// The one look at a model's values.

import { concat, EMPTY } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { Execution } from '../../base/options.js';
import { COPY_BYTES } from '../../container/copies.js';
import { checksumOf } from '../../engine/decoder.js';
import type { Piece } from '../../engine/elements.js';
import { assembleFrame, type PieceSurvey, surveyPiece } from '../../engine/encoder.js';
import { withWasm } from '../../engine/wasm.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import { runInOrder } from '../../threads/run-in-order.js';
import type { Task } from '../../threads/task.js';
import { cutFrames, readFrames } from '../pieces/frames.js';
import { withOffsets } from '../pieces/pieces.js';
import type { Cutting, WeightPiece } from '../pieces/treatment.js';

export interface Measures {
  /** What each weight takes when stored exactly. */
  exact: boolean;
  /** What all else takes. */
  rest: boolean;
}

interface SurveyArgs {
  pieces: Piece[];
  measures: Measures;
}

export interface SurveyedPiece extends PieceSurvey {
  piece: WeightPiece;
}

interface FrameSurvey {
  bytes: Uint8Array;
  /** Both by the number of the piece. */
  pieces: (PieceSurvey | undefined)[];
  hashes: (bigint | undefined)[];
  restBytes: number;
}

const storedSizeOf = (bytes: Uint8Array, pieces: Piece[]) =>
  withWasm((wasm) => {
    const restored = { address: wasm.put(bytes), size: bytes.length };
    return assembleFrame(wasm, restored, pieces, new Map()).frame.length;
  });

export const surveyFrame: Task<SurveyArgs, FrameSurvey> = {
  name: 'survey',
  run(bytes, { pieces, measures }) {
    const placed = [...withOffsets(pieces)].map(([piece, at]) => ({
      piece,
      data: bytes.subarray(at, at + piece.size),
    }));
    const rest = measures.rest ? placed.filter(({ piece }) => !piece.usage) : [];
    return {
      bytes: new Uint8Array(),
      pieces: placed.map(
        ({ piece, data }) => piece.usage && surveyPiece(data, piece, piece.usage, measures.exact),
      ),
      hashes: placed.map(({ piece, data }) =>
        piece.start === undefined ? undefined : checksumOf(data, BigInt(piece.start)),
      ),
      restBytes:
        rest.length > 0
          ? storedSizeOf(
              concat(rest.map(({ data }) => data)),
              rest.map(({ piece }) => piece),
            )
          : 0,
    };
  },
};

export interface Survey {
  pieces: Map<Region, SurveyedPiece[]>;
  /** The sums of its pieces'. */
  hashes: Map<Region, bigint>;
  restBytes: number;
  frames: number;
}

const OF_A_COPY: FrameSurvey = { bytes: EMPTY, pieces: [], hashes: [], restBytes: COPY_BYTES };

export async function survey(
  files: readonly ModelFile[],
  cutting: Cutting,
  measures: Measures,
  work: Execution,
  advance?: (bytes: number) => void,
): Promise<Survey> {
  const result: Survey = { pieces: new Map(), hashes: new Map(), restBytes: 0, frames: 0 };
  async function* jobs() {
    for (const file of files)
      for await (const { bytes, pieces, copy } of readFrames(file, cutFrames(file, cutting)))
        yield { bytes, file, args: { pieces, measures }, inTurn: copy && (() => OF_A_COPY) };
  }
  for await (const [{ file, args, bytes }, found] of runInOrder(surveyFrame, jobs(), work)) {
    for (const [i, piece] of args.pieces.entries()) {
      const [surveyed, hash] = [found.pieces[i], found.hashes[i]];
      if (hash === undefined) continue;
      const region = file.regions[Number(piece.region)];
      result.hashes.set(region, hash + (result.hashes.get(region) ?? 0n));
      if (surveyed) append(result.pieces, region, { ...surveyed, piece: piece as WeightPiece });
    }
    result.restBytes += found.restBytes;
    result.frames++;
    advance?.(bytes.length);
  }
  return result;
}
