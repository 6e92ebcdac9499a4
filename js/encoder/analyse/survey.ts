// The one look at a model's values.

import { concat, EMPTY } from '../../base/bytes.js';
import { append } from '../../base/collections.js';
import type { JobOptions } from '../../base/options.js';
import { COPY_BYTES } from '../../container/copies.js';
import { LATEST_VERSION } from '../../container/records.js';
import type { Piece } from '../../engine/elements.js';
import { assembleFrame, type PieceSurvey, surveyPiece } from '../../engine/encoder.js';
import { withWasm } from '../../engine/wasm.js';
import type { ModelFile, Region } from '../../model/model-file.js';
import { runInOrder } from '../../threads/run-in-order.js';
import type { Task } from '../../threads/task.js';
import { type Cutting, cutFrames, readFrames, withOffsets } from '../cut.js';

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

interface FrameSurvey {
  bytes: Uint8Array;
  pieces: (PieceSurvey | undefined)[];
  restBytes: number;
}

const storedSizeOf = (bytes: Uint8Array, pieces: Piece[]) =>
  withWasm(
    (wasm) =>
      assembleFrame(
        wasm,
        { address: wasm.put(bytes), size: bytes.length },
        pieces,
        new Map(),
        LATEST_VERSION,
      ).frame.length,
  );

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
  pieces: Map<Region, (PieceSurvey & { size: number })[]>;
  restBytes: number;
  frames: number;
}

export async function survey(
  files: ModelFile[],
  cutting: Cutting,
  measures: Measures,
  options: JobOptions & { advance(bytes: number): void },
): Promise<Survey> {
  const result: Survey = { pieces: new Map(), restBytes: 0, frames: 0 };
  async function* jobs() {
    for (const file of files) {
      for await (const frame of readFrames(file, cutFrames(file, cutting))) {
        const inTurn = frame.copy && (() => ({ bytes: EMPTY, pieces: [], restBytes: COPY_BYTES }));
        yield { ...frame, file, args: { pieces: frame.pieces, measures }, inTurn };
      }
    }
  }
  for await (const [{ file, pieces, bytes }, found] of runInOrder(surveyFrame, jobs(), options)) {
    for (const [i, { region, size }] of pieces.entries()) {
      const piece = found.pieces[i];
      if (piece && region !== undefined)
        append(result.pieces, file.regions[region], { ...piece, size });
    }
    result.restBytes += found.restBytes;
    result.frames++;
    options.advance(bytes.length);
  }
  return result;
}
