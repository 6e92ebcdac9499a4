import { currentWasm } from '../engine/wasm.js';
import { TensorpressError } from '../errors.js';
import { sum } from '../io/bytes.js';
import { MAX_TENSORS } from '../limits.js';
import type { ModelFile, Region } from '../model/model-file.js';
import type { JobOptions } from '../options.js';
import { runInOrder } from '../threads/run-in-order.js';
import type { Job } from '../threads/task.js';
import { type EncodeArgs, encodeFrame, type PieceResult } from './encode-frame.js';
import { FRAME, HEAD_BYTES } from './layout.js';
import { type CutRegion, type PlannedPiece, planFrames } from './plan-frames.js';
import { type Chunk, ContainerWriter } from './writer.js';

export interface EncodeOptions extends Omit<JobOptions, 'onProgress'> {
  /** The largest part, in bytes. */
  split?: number;
  /** Gives the pieces their steps. Its presence marks the file as lossy. */
  cut?: CutRegion;
  /** Called with the size of each frame that is done. */
  advance(bytes: number): void;
  /** Called with what the file came to. */
  onDone(result: ModelFile): void;
}

type FrameJob = Job<EncodeArgs> & { pieces: PlannedPiece[] };

async function* readFrames(
  file: ModelFile,
  frameBytes: number,
  cut?: CutRegion,
): AsyncGenerator<FrameJob> {
  const { source } = file;
  const expected = source.size;
  for (const frame of planFrames(file, frameBytes, cut)) {
    const { offset } = frame;
    const bytes = await source.read(offset, frame.size);
    source.discardBefore?.(offset + bytes.length);
    const last = bytes.length < frame.size;
    if (last && expected !== undefined)
      throw new TensorpressError('IO', `${file.path || 'the input'} shrank while it was read`);
    const pieces = last ? cutShort(frame.pieces, bytes.length) : frame.pieces;
    if (bytes.length > 0)
      yield {
        bytes,
        args: { kind: FRAME, offset, pieces: pieces.map(({ piece }) => piece) },
        pieces,
      };
    if (last) return;
  }
}

/** For the frame in which a stream ends. */
function cutShort(pieces: PlannedPiece[], size: number): PlannedPiece[] {
  let end = 0;
  const whole = pieces.filter(({ piece }) => {
    end += piece.size;
    return end <= size;
  });
  return [
    ...whole,
    { piece: { size: size - sum(whole, ({ piece }) => piece.size), element: 'unknown' } },
  ];
}

function summarize(region: Region, results: PieceResult[] = []): Region {
  const total = (key: 'storedBytes' | 'signal' | 'noise') => sum(results, (result) => result[key]);
  const summary = {
    ...region,
    storedBytes: Math.round(total('storedBytes')),
    notFinite: results.some(({ finite }) => !finite),
  };
  const steps = results.flatMap(({ step }) => step || []).sort((a, b) => a - b);
  if (steps.length === 0) return summary;
  const snrDb = Number(currentWasm().kernels.decibels(total('signal'), total('noise')).toFixed(2));
  return { ...summary, snrDb, step: Number(steps[steps.length >> 1].toPrecision(4)) };
}

/**
 * The catalog repeats what the file's own header says, to save readers the parsing. It is left out
 * where it would cost over 0.2%, or make the .tpz larger than promised.
 */
function chooseIndex(writer: ContainerWriter, file: ModelFile): Uint8Array[] | undefined {
  const { length: count } = file.regions;
  const index = count > 0 && count <= MAX_TENSORS ? writer.index(file) : undefined;
  if (!index || !writer.header.lossless) return index;
  const size = sum(index, (record) => record.length);
  const withinPromise =
    writer.position + size + HEAD_BYTES <= 1.001 * (file.source.size ?? 0) + 128;
  const worthIt =
    file.refersTo.length === 0 && (file.holdsData || size <= 0.002 * writer.position + 1024);
  return withinPromise && worthIt ? index : undefined;
}

/** Yields the .tpz of one file. */
export async function* encodeFile(file: ModelFile, options: EncodeOptions): AsyncGenerator<Chunk> {
  const writer = new ContainerWriter(
    { lossless: !options.cut, length: file.source.size },
    options.split,
  );
  yield writer.start();
  const results = new Map<Region | undefined, PieceResult[]>();
  for await (const [job, frame] of runInOrder(
    encodeFrame,
    readFrames(file, writer.frameBytes, options.cut),
    options,
  )) {
    for (const [i, { region }] of job.pieces.entries()) {
      if (!results.get(region)?.push(frame.pieces[i])) results.set(region, [frame.pieces[i]]);
    }
    options.advance(job.bytes.length);
    yield* writer.frame(frame.bytes, job.bytes.length);
  }
  // Only now does a stream show whether it holds all that its header claimed.
  const cutOff = file.regions.find(
    ({ offset, length }) => offset + length > (file.source.size ?? 0),
  );
  if (cutOff)
    options.onWarning?.({
      code: 'MALFORMED',
      message: `tensor "${cutOff.tensor.name}" reaches past the end of the file`,
    });
  const done = {
    ...file,
    regions: cutOff ? [] : file.regions.map((region) => summarize(region, results.get(region))),
  };
  yield* writer.finish(chooseIndex(writer, done));
  options.onDone({
    ...done,
    packed: { storedBytes: writer.position, lossless: writer.header.lossless },
  });
}
