// Stage 8: from files and a recipe to the bytes of their .tpz files.

import { sum } from '../../base/bytes.js';
import { MAX_TENSORS } from '../../base/limits.js';
import type { JobOptions } from '../../base/options.js';
import { HeldFrames } from '../../container/copies.js';
import { decodeFrame } from '../../container/decode-frame.js';
import { FRAME, HEAD_BYTES, HELD, parseHead } from '../../container/records.js';
import type { ModelFile } from '../../model/model-file.js';
import { runInOrder } from '../../threads/run-in-order.js';
import { type Cutting, cutFrames, frameBytesFor, isTouched, readFrames } from '../cut.js';
import { encodeCopy, encodeFrame } from '../frame.js';
import type { Recipe } from '../plan/recipe.js';
import type { Base } from '../update/base.js';
import { startFindingBase } from '../update/ranges.js';
import { UpdateWriter } from '../update/update-writer.js';
import { type Chunk, ContainerWriter } from './container-writer.js';
import { withRightDigests } from './digests.js';
import { Tally } from './outcomes.js';
import { versionFor } from './version.js';

export interface WriteOptions extends Omit<JobOptions, 'onProgress'> {
  /** The largest part, in bytes. */
  split?: number;
  /** Lets a stream drop what has been read. */
  isOnlyPass?: boolean;
  /** Each file that it has gets an update too. */
  baseFiles?: Base;
  /** Called with the size of each frame that is done. */
  advance(bytes: number): void;
}

export interface FileChunk extends Chunk {
  path: string;
  /** Set for the bytes of an update: the id of its base. */
  from?: string;
}

// With smaller tensors on average, telling a worker about them takes longer than coding them.
const FEWEST_BYTES_FOR_WORKERS = 1024;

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

const decodeRecord = (record: Uint8Array, offset: number) =>
  decodeFrame.run(record.subarray(HEAD_BYTES), { ...parseHead(record), offset }).bytes;

async function* writeFile(
  file: ModelFile,
  cutting: Cutting & Recipe,
  options: WriteOptions,
): AsyncGenerator<FileChunk, ModelFile> {
  const { path, source } = file;
  const lossless = !isTouched(file, cutting) && !file.isAltered;
  const version = await versionFor(file, cutting);
  const writer = new ContainerWriter({ version, lossless, length: source.size }, options.split);
  const baseFile = options.baseFiles?.fileFor(path);
  const update = baseFile && new UpdateWriter(writer, baseFile.id, file);
  const findBase = baseFile && (await startFindingBase(file, baseFile, options.signal));
  const inFile = (chunks: Chunk[]) => chunks.map((chunk) => ({ ...chunk, path }));
  const inUpdate = (chunks: Chunk[] = []) =>
    chunks.map((chunk) => ({ ...chunk, path, from: update?.from }));
  // Only a lossy file's copies differ from its own bytes.
  const held = lossless ? undefined : new HeldFrames();
  async function* jobs() {
    for await (const { offset, bytes, pieces, isHeld, copy } of readFrames(
      file,
      cutFrames(file, cutting),
    )) {
      if (options.isOnlyPass) source.discardBefore?.(offset + bytes.length);
      const base = copy ? undefined : await findBase?.(offset, bytes.length, pieces);
      const args = { version, kind: isHeld ? HELD : FRAME, offset, pieces, base };
      // Feedback takes the errors of one piece on to the next.
      const hasFeedback = pieces.some(({ usage }) => usage?.feedback);
      const inTurn = copy
        ? () => encodeCopy(held?.fill(new Uint8Array(bytes.length), copy) ?? bytes, offset, copy)
        : hasFeedback
          ? () => encodeFrame.run(bytes, args)
          : undefined;
      yield { bytes, args, inTurn };
    }
  }
  yield* inFile(writer.start());
  yield* inUpdate(update?.start());
  const tally = new Tally(file.regions);
  const isCrumbs = file.regions.length > (source.size ?? Infinity) / FEWEST_BYTES_FOR_WORKERS;
  const job = isCrumbs ? { ...options, threads: 1 } : options;
  for await (const [{ args, bytes }, frame] of runInOrder(encodeFrame, jobs(), job)) {
    tally.add(args.pieces, frame);
    if (args.kind === HELD) held?.add(args.offset, decodeRecord(frame.bytes, args.offset));
    options.advance(bytes.length);
    yield* inFile(writer.frame(frame.bytes));
    yield* inUpdate(update?.frame(args.pieces, frame));
  }
  // Only now does a stream show whether it holds all that its header claimed.
  const cutOff = file.regions.find(({ offset, length }) => offset + length > (source.size ?? 0));
  if (cutOff) {
    const message = `tensor "${cutOff.tensor.name}" reaches past the end of the file`;
    options.onWarning?.({ code: 'MALFORMED', message });
  }
  const done = cutOff ? { ...file, regions: [] } : { ...file, outcomes: tally.outcomes(cutting) };
  const last = writer.finish(chooseIndex(writer, done));
  yield* inFile(last);
  yield* inUpdate(update?.finish(done, cutting, writer.describeEnd(last[last.length - 1])));
  return { ...done, packed: { storedBytes: writer.position, lossless }, update: update?.result };
}

/** The files as they will restore, but for their quantized weights. */
export async function finalFiles(
  files: readonly ModelFile[],
  cutting: Cutting,
  signal?: AbortSignal,
): Promise<ModelFile[]> {
  const chosen = files.map((file) =>
    isTouched(file, cutting) || file.isAltered ? file : (file.original ?? file),
  );
  return withRightDigests(chosen, cutting, signal);
}

/** Yields the .tpz of each file in turn, and returns what the files came to. */
export async function* write(
  recipe: Recipe,
  options: WriteOptions,
): AsyncGenerator<FileChunk, ModelFile[]> {
  const cutting = { ...recipe, frameBytes: frameBytesFor(options.split) };
  const written: ModelFile[] = [];
  for (const file of await finalFiles(recipe.files, cutting, options.signal))
    written.push(yield* writeFile(file, cutting, options));
  return written;
}
