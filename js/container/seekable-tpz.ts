import { concat, countLeading, sum, viewOf } from '../base/bytes.js';
import { corrupt, invalid, overLimit, truncated } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { init } from '../engine/init.js';
import type { Input } from '../io/input.js';
import { breathe } from '../io/platform.js';
import { openByRange } from '../io/range-source.js';
import { type ByteSource, type Placed, readAcross, readExpected, sizeOf } from '../io/reader.js';
import type { Catalog, Packed } from '../model/model-file.js';
import { baseIdIn, idOf, openChange } from './change.js';
import { HeldFrames, MOST_HELD_BYTES, parseCopy, reachOf } from './copies.js';
import { decodeFrame, type FrameArgs } from './decode-frame.js';
import { readFrameChecks } from './frame-checks.js';
import { type FrameEntry, parseIndex, type WholeFile } from './index-content.js';
import { nextPartOf } from './part-reader.js';
import {
  CHANGE,
  COPY,
  END,
  FOREIGN_FRAMES,
  FRAME,
  HEAD_BYTES,
  HEADER_BYTES,
  HELD,
  HELD_CHANGE,
  type Head,
  type Header,
  INDEX,
  LARGEST_INDEX,
  MORE,
  parseHead,
  parseHeader,
} from './records.js';

// Frames are fetched together, up to this many: one request each would be slow over a network.
const FRAMES_PER_READ = 16;

const ANY_FRAME = [FRAME, HELD, COPY, CHANGE, HELD_CHANGE];

interface RestoredFrame {
  frame: FrameEntry;
  bytes: Uint8Array;
}

export async function openSeekable(input: Input, options: JobOptions): Promise<ByteSource> {
  const { url } = input.place;
  return url && /^https?:$/.test(url.protocol)
    ? openByRange(url, options, input.place.isServerKnown)
    : (await input.open(options)).source;
}

async function closingRecordOf(source: ByteSource): Promise<Uint8Array> {
  do {
    const start = Math.max(HEADER_BYTES, (await sizeOf(source)) - HEAD_BYTES);
    const tail = await source.read(start, HEAD_BYTES);
    const isClosing = tail.length === HEAD_BYTES && (tail[0] === MORE || tail[0] === END);
    if (isClosing && viewOf(tail).getUint32(5) === 0) return tail;
  } while (await source.findMore?.());
  throw truncated(`the file is cut off after ${source.size} bytes, or its end is damaged`);
}

/** Adds to `parts`, so that the caller can close them whatever happens. */
async function openParts(
  parts: Placed[],
  first: ByteSource,
  open: (part: number) => Promise<ByteSource>,
): Promise<{ header: Header; indexBytes: number }> {
  for (let source = first, chain = 0n; ; source = await open(parts.length)) {
    const part = { position: sum(parts, ({ size }) => size), size: 0, source };
    parts.push(part);
    const [header] = parseHeader(await readExpected(source, 0, 512), parts.length - 1, chain);
    const tail = await closingRecordOf(source);
    part.size = await sizeOf(source);
    const { kind, stored, checksum } = parseHead(tail);
    if (kind === END) return { header, indexBytes: stored };
    chain = checksum;
  }
}

/** The record at the start of `bytes`, which must be of one of these kinds. */
function recordIn(bytes: Uint8Array, kinds: number[]): { head: Head; stored: Uint8Array } {
  const head = bytes.length >= HEAD_BYTES ? parseHead(bytes) : undefined;
  if (!head || !kinds.includes(head.kind)) throw corrupt('the index does not match the frames');
  return { head, stored: bytes.subarray(HEAD_BYTES, HEAD_BYTES + head.stored) };
}

function decodeIndex(records: Uint8Array): Uint8Array {
  const chunks: Uint8Array[] = [];
  for (let at = 0, offset = 0; at < records.length; ) {
    if (records[at] === MORE) at += HEAD_BYTES + HEADER_BYTES;
    const { head, stored } = recordIn(records.subarray(at), [INDEX]);
    const { bytes } = decodeFrame.run(stored, { ...head, offset });
    chunks.push(bytes);
    at += HEAD_BYTES + head.stored;
    offset += bytes.length;
    if (offset > LARGEST_INDEX) throw overLimit('the index is over the limit of 128 MiB');
  }
  return concat(chunks);
}

/** The original of a .tpz, by position. It reads and decodes only the frames that are asked for. */
export class SeekableTpz implements ByteSource {
  /** Of an update. It is closed with it. */
  base: SeekableTpz | undefined;
  #latest: RestoredFrame | undefined;
  /** Where `copyTo` decodes a frame that juts out of its range, and the last such frame. */
  #edge: { room: Uint8Array; latest?: RestoredFrame } | undefined;
  /** What the latest copy read from. */
  #held: { range: string; frames: HeldFrames } | undefined;

  private constructor(
    private readonly parts: Placed[],
    private readonly frames: FrameEntry[],
    private readonly signal: AbortSignal | undefined,
    readonly size: number,
    readonly version: number,
    readonly packed: Packed,
    readonly catalog: Catalog | undefined,
    readonly whole: WholeFile | undefined,
    /** Of each frame. Where the index lacks them, they are read with the first frame. */
    private checks: bigint[] | Promise<bigint[]> | undefined,
  ) {}

  /** Takes over `opened`, which is `input`, if the caller has opened it. */
  static async at(input: Input, options: JobOptions, opened?: ByteSource): Promise<SeekableTpz> {
    await init();
    const first = opened ?? (await openSeekable(input, options));
    const parts: Placed[] = [];
    try {
      const { header, indexBytes } = await openParts(parts, first, (part) =>
        openSeekable(nextPartOf(input, part), options),
      );
      const storedBytes = sum(parts, ({ size }) => size);
      const indexStart = storedBytes - HEAD_BYTES - indexBytes;
      if (indexStart < HEADER_BYTES || indexBytes > 2 * LARGEST_INDEX)
        throw corrupt('the end of the file is damaged');
      const firstFrame = HEADER_BYTES + (header.isUpdate ? HEAD_BYTES : 0);
      const updateFrom = header.isUpdate
        ? baseIdIn(await first.read(HEADER_BYTES, HEAD_BYTES))
        : undefined;
      const { frames, size, catalog, checks, whole } = parseIndex(
        decodeIndex(await readAcross(parts, indexStart, indexBytes)),
        firstFrame,
      );
      if (
        size !== (header.length ?? size) ||
        firstFrame + sum(frames, ({ span }) => span) !== indexStart
      ) {
        throw corrupt('the index does not match the frames');
      }
      return new SeekableTpz(
        parts,
        frames,
        options.signal,
        size,
        header.version,
        { storedBytes, lossless: header.lossless, updateFrom },
        catalog,
        whole,
        checks,
      );
    } catch (error) {
      for (const { source } of parts) await source.close?.();
      throw error;
    }
  }

  async read(offset: number, length: number): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for await (const { frame, bytes } of this.#restore(this.#framesOf(offset, length), ANY_FRAME))
      chunks.push(
        bytes.subarray(Math.max(0, offset - frame.offset), offset + length - frame.offset),
      );
    return chunks.length === 1 ? chunks[0] : concat(chunks);
  }

  /** As `read`, but without new buffers, whose page faults cost as much as decoding. */
  async copyTo(target: Uint8Array, offset: number): Promise<void> {
    // Taken for the whole call, so that no other call writes to it.
    let { room, latest } = this.#edge ?? { room: new Uint8Array() };
    this.#edge = undefined;
    const placeFor = ({ offset: start, size }: FrameEntry) => {
      const at = start - offset;
      if (at >= 0 && at + size <= target.length) return target.subarray(at, at + size);
      if (room.length < size) room = new Uint8Array(size);
      return room.subarray(0, size);
    };
    const copy = ({ frame, bytes }: RestoredFrame) => {
      const at = frame.offset - offset;
      target.set(bytes.subarray(Math.max(0, -at), target.length - at), Math.max(0, at));
    };
    const frames = this.#framesOf(offset, target.length);
    if (latest && latest.frame === frames[0]) {
      copy(latest);
      frames.shift();
    }
    for await (const restored of this.#restore(frames, ANY_FRAME, placeFor)) {
      if (restored.bytes.buffer === target.buffer) continue;
      latest = restored;
      copy(latest);
    }
    this.#edge = { room, latest };
  }

  /** Names its content. */
  async id(): Promise<string> {
    return idOf(await this.#checks());
  }

  /** The stored bytes of the plain frame that holds this position, and where that frame lies. */
  async frameAt(position: number): Promise<(FrameEntry & { stored: Uint8Array }) | undefined> {
    const [frame] = this.#framesOf(position, 1);
    const { head, stored } = recordIn(
      await readAcross(this.parts, frame.position, frame.span),
      ANY_FRAME,
    );
    return head.kind === FRAME || head.kind === HELD ? { ...frame, stored } : undefined;
  }

  /** A range's share of the frames that it lies in. */
  estimateStored(offset: number, length: number): number {
    const overlap = (frame: FrameEntry) =>
      Math.min(offset + length, frame.offset + frame.size) - Math.max(offset, frame.offset);
    return Math.round(
      sum(this.#framesOf(offset, length), (frame) => (overlap(frame) * frame.span) / frame.size),
    );
  }

  async close(): Promise<void> {
    for (const { source } of this.parts) await source.close?.();
    await this.base?.close();
  }

  async *#restore(
    frames: FrameEntry[],
    kinds: number[],
    placeFor?: (frame: FrameEntry) => Uint8Array,
  ): AsyncGenerator<RestoredFrame> {
    let batch: { position: number; bytes: Uint8Array } = { position: 0, bytes: new Uint8Array() };
    for (const [i, frame] of frames.entries()) {
      if (this.#latest?.frame === frame) {
        yield this.#latest;
        continue;
      }
      const { position, offset } = frame;
      if (position >= batch.position + batch.bytes.length) {
        const span = sum(frames.slice(i, i + FRAMES_PER_READ), ({ span }) => span);
        batch = { position, bytes: await readAcross(this.parts, position, span) };
      }
      await breathe(this.signal);
      const { head, stored } = recordIn(batch.bytes.subarray(position - batch.position), kinds);
      if (head.size !== frame.size) throw corrupt('the index does not match the frames');
      const into = placeFor?.(frame);
      const bytes = await this.#decode(stored, { ...head, offset }, into);
      if (head.checksum !== (await this.#checkOf(frame))) throw corrupt(FOREIGN_FRAMES);
      if (!into) this.#latest = { frame, bytes };
      yield { frame, bytes };
    }
  }

  async #decode(stored: Uint8Array, args: FrameArgs, into?: Uint8Array): Promise<Uint8Array> {
    if (args.kind === COPY)
      return (await this.#heldFor(stored, args.size)).restore(stored, args, into);
    if (args.kind < CHANGE) return decodeFrame.run(stored, args, into).bytes;
    const { updateFrom } = this.packed;
    if (!updateFrom) throw corrupt('the head of a frame is damaged');
    if (!this.base)
      throw invalid(`this is an update from ${updateFrom}: decompress it with that base first`);
    const { frame, base } = await openChange(this.base, stored, new Uint8Array(args.size));
    return decodeFrame.run(frame, { ...args, base }, into).bytes;
  }

  async #heldFor(stored: Uint8Array, size: number): Promise<HeldFrames> {
    const copy = parseCopy(stored);
    const reach = reachOf(copy, size);
    if (reach > MOST_HELD_BYTES) throw corrupt('a copy is damaged');
    const range = `${copy.source} ${reach}`;
    if (this.#held?.range === range) return this.#held.frames;
    const frames = new HeldFrames();
    const sources = this.#framesOf(copy.source, reach);
    for await (const { frame, bytes } of this.#restore(sources, [HELD, HELD_CHANGE]))
      frames.add(frame.offset, bytes);
    this.#held = { range, frames };
    return frames;
  }

  #checks(): bigint[] | Promise<bigint[]> {
    const read = (at: number, length: number) => readAcross(this.parts, at, length);
    this.checks ??= readFrameChecks(read, this.frames).catch((error) => {
      this.checks = undefined;
      throw error;
    });
    return this.checks;
  }

  async #checkOf({ position }: FrameEntry): Promise<bigint> {
    return (await this.#checks())[countLeading(this.frames, (frame) => frame.position < position)];
  }

  #framesOf(offset: number, length: number): FrameEntry[] {
    if (length === 0) return [];
    const first = countLeading(this.frames, (frame) => frame.offset + frame.size <= offset);
    return this.frames.slice(
      first,
      countLeading(this.frames, (frame) => frame.offset < offset + length),
    );
  }
}
