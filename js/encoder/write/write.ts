// Stage 8: from files and a recipe to the bytes of their .tpz files.

import { sum } from '../../base/bytes.js';
import { MAX_TENSORS } from '../../base/limits.js';
import type { Execution, JobOptions } from '../../base/options.js';
import { HeldFrames } from '../../container/copies.js';
import { decodeFrame } from '../../container/decode-frame.js';
import { FRAME, HEAD_BYTES, HELD, parseHead } from '../../container/records.js';
import type { ModelFile } from '../../model/model-file.js';
import { runInOrder } from '../../threads/run-in-order.js';
import type { Base } from '../base/base.js';
import type { Matches } from '../base/match.js';
import { encodeCopy, encodeFrame } from '../code/frame.js';
import type { Recipe } from '../lower/recipe.js';
import { cutFrames, readFrames } from '../pieces/frames.js';
import { isTouched } from '../pieces/treatment.js';
import { staysHere } from '../quantize/quantize-frame.js';
import { startFindingBase } from './base-ranges.js';
import { type Chunk, ContainerWriter } from './container-writer.js';
import { withRightDigests } from './digests.js';
import { Tally } from './outcomes.js';
import { UpdateWriter } from './update-writer.js';

export interface Writing extends Execution, Pick<JobOptions, 'onWarning'> {
  /** The largest part, in bytes. */
  split?: number;
  /** Lets a stream drop what has been read. */
  isOnlyPass?: boolean;
  /** Each file that it has gets an update too. */
  base?: { files: Base; matches: Matches };
  /** Called with the size of each frame that is done. */
  advance?(bytes: number): void;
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
  recipe: Recipe,
  { split, isOnlyPass, base, advance, signal, threads, onWarning }: Writing,
): AsyncGenerator<FileChunk, ModelFile> {
  const { path, source } = file;
  const lossless = !isTouched(file, recipe) && !file.isAltered;
  const writer = new ContainerWriter({ lossless, length: source.size }, split);
  const baseFile = base?.files.fileFor(path);
  const update = baseFile && new UpdateWriter(writer, baseFile.id, file);
  const findBase =
    base && baseFile && startFindingBase(file, baseFile, base.matches, recipe.origins);
  const inFile = (chunks: Chunk[]) => chunks.map((chunk) => ({ ...chunk, path }));
  const inUpdate = (chunks: Chunk[] = []) =>
    chunks.map((chunk) => ({ ...chunk, path, from: update?.from }));
  // Only a lossy file's copies differ from its own bytes.
  const held = lossless ? undefined : new HeldFrames();
  async function* jobs() {
    for await (const { offset, bytes, pieces, isHeld, copy } of readFrames(
      file,
      cutFrames(file, recipe),
    )) {
      if (isOnlyPass) source.discardBefore?.(offset + bytes.length);
      const before = copy ? undefined : await findBase?.(offset, bytes.length, pieces);
      const args = { kind: isHeld ? HELD : FRAME, offset, pieces, base: before };
      const inTurn = copy
        ? () => encodeCopy(held?.fill(new Uint8Array(bytes.length), copy) ?? bytes, offset, copy)
        : pieces.some(staysHere)
          ? () => encodeFrame.run(bytes, args)
          : undefined;
      yield { bytes, args, inTurn };
    }
  }
  yield* inFile(writer.start());
  yield* inUpdate(update?.start());
  const tally = new Tally(file.regions);
  const isCrumbs = file.regions.length > (source.size ?? Infinity) / FEWEST_BYTES_FOR_WORKERS;
  const work = { signal, threads: isCrumbs ? 1 : threads };
  for await (const [{ args, bytes }, frame] of runInOrder(encodeFrame, jobs(), work)) {
    tally.add(args.pieces, frame);
    if (args.kind === HELD) held?.add(args.offset, decodeRecord(frame.bytes, args.offset));
    advance?.(bytes.length);
    yield* inFile(writer.frame(frame.bytes));
    yield* inUpdate(update?.frame(args.pieces, frame));
  }
  // Only now does a stream show whether it holds all that its header claimed.
  const cutOff = file.regions.find(({ offset, length }) => offset + length > (source.size ?? 0));
  if (cutOff) {
    const message = `tensor "${cutOff.tensor.name}" reaches past the end of the file`;
    onWarning?.({ code: 'MALFORMED', message });
  }
  const done = cutOff ? { ...file, regions: [] } : { ...file, outcomes: tally.outcomes(recipe) };
  const last = writer.finish(chooseIndex(writer, done));
  yield* inFile(last);
  yield* inUpdate(update?.finish(done, recipe, writer.describeEnd(last[last.length - 1])));
  return { ...done, packed: { storedBytes: writer.position, lossless }, update: update?.result };
}

/** The files as they will restore, but for their quantized weights. */
export function finalFiles(recipe: Recipe, signal?: AbortSignal): Promise<ModelFile[]> {
  const chosen = recipe.files.map((file) =>
    isTouched(file, recipe) || file.isAltered ? file : (file.original ?? file),
  );
  return withRightDigests(chosen, recipe, signal);
}

/** Yields the .tpz of each file in turn, and returns what the files came to. */
export async function* write(
  recipe: Recipe,
  writing: Writing,
): AsyncGenerator<FileChunk, ModelFile[]> {
  const written: ModelFile[] = [];
  for (const file of await finalFiles(recipe, writing.signal))
    written.push(yield* writeFile(file, recipe, writing));
  return written;
}
