import { MIB } from '../base/bytes.js';
import { corrupt, located } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { checksumOf } from '../engine/decoder.js';
import { init } from '../engine/init.js';
import type { Input, Opened } from '../io/input.js';
import { runInOrder } from '../threads/run-in-order.js';
import type { TaskCall } from '../threads/task.js';
import { HeldFrames } from './copies.js';
import { decodeFrame, type FrameArgs } from './decode-frame.js';
import type { BaseSources, openBase } from './open-base.js';
import { nextPartOf, PartReader } from './part-reader.js';
import {
  BASE,
  CHANGE,
  COPY,
  checkSeal,
  END,
  FOREIGN_FRAMES,
  FRAME,
  HEAD_BYTES,
  HEADER_BYTES,
  type Header,
  INDEX,
  isHeld,
  isTpz,
  MORE,
  parseHead,
  parseHeader,
} from './records.js';

export interface ReaderOptions extends JobOptions {
  base?: BaseSources;
}

export interface RestoreOptions {
  /** Frames outside this range of the original are not decoded, and reading stops at its end. */
  range?: { start: number; end: number };
  /** The caller is done with each frame's bytes when it asks for the next, so their memory serves again. */
  reusesBuffers?: boolean;
  /** A place for a frame's bytes. */
  placeFor?(offset: number, size: number): Uint8Array | undefined;
}

async function readHeader(
  reader: PartReader,
  part: number,
  chain: bigint,
): Promise<[Header, bigint]> {
  const start = await reader.expect(HEADER_BYTES);
  const parsed = parseHeader(isTpz(start) ? start : await reader.peek(512), part, chain);
  await reader.take(HEADER_BYTES);
  return parsed;
}

/** Reads a .tpz and its further parts front to back, in memory that only held frames add to. */
export class StreamReader {
  /** Stored bytes of the parts before the current one. */
  #passed = 0;
  readonly #held = new HeldFrames();
  readonly #firstPart: Opened;
  #base: Awaited<ReturnType<typeof openBase>> | undefined;

  private constructor(
    private readonly input: Input,
    private readonly options: JobOptions,
    private reader: PartReader,
    readonly header: Header,
    private chain: bigint,
  ) {
    this.#firstPart = reader.opened;
  }

  static async open(input: Input, options: ReaderOptions): Promise<StreamReader> {
    options.signal?.throwIfAborted();
    const ready = init();
    ready.catch(() => {}); // Awaited below, once the download is under way too.
    const reader = new PartReader(await input.open(options));
    try {
      await ready;
      const opened = new StreamReader(input, options, reader, ...(await readHeader(reader, 0, 0n)));
      if (opened.header.isUpdate) {
        const record = await reader.take(HEAD_BYTES);
        opened.chain = checksumOf(record, opened.chain);
        opened.#base = await (await import('./open-base.js')).openBase(
          record,
          reader.opened.base ?? options.base,
          options,
        );
      }
      return opened;
    } catch (error) {
      await reader.close();
      const { url, onFailure } = reader.opened;
      throw located(url?.href ?? '', (await onFailure?.(error)) ?? error);
    }
  }

  get storedBytes(): number {
    return this.#passed + this.reader.position;
  }

  readAhead(): void {
    this.reader.opened.source.readAhead?.();
  }

  async close(): Promise<void> {
    await this.reader.close();
    await this.#base?.close();
  }

  /** The original, frame by frame. Each is verified before it is given out. */
  async *restore(
    options: RestoreOptions = {},
  ): AsyncGenerator<{ offset: number; bytes: Uint8Array; check: bigint }> {
    const spare: ArrayBufferLike[] = [];
    const fromSpare = (_: number, size: number) => {
      const buffer = spare.pop();
      return new Uint8Array(
        buffer && buffer.byteLength >= size ? buffer : new ArrayBuffer(Math.max(size, MIB)),
        0,
        size,
      );
    };
    const { reusesBuffers, range } = options;
    try {
      for await (const [{ args, into, read, release }, { bytes }] of runInOrder(
        decodeFrame,
        this.#frames(reusesBuffers ? { range, placeFor: fromSpare } : options),
        this.options,
      )) {
        release();
        // Without a place of its own, a frame is the caller's to change.
        if (isHeld(args.kind))
          this.#held.add(args.offset, into && !reusesBuffers ? into : bytes.slice());
        if (args.kind === INDEX || args.offset + args.size <= (options.range?.start ?? 0)) continue;
        const { source, expectedSize = source.size ?? 0 } = this.reader.opened;
        const total = this.#passed + expectedSize;
        this.options.onProgress?.({ done: read, total: total >= read ? total : undefined });
        yield { offset: args.offset, bytes, check: args.checksum };
        if (reusesBuffers && into) spare.push(into.buffer);
      }
      if (!options.range) await this.#firstPart.onVerified?.();
      this.options.onProgress?.({ done: this.storedBytes, total: this.storedBytes });
    } catch (error) {
      throw (await this.#firstPart.onFailure?.(error)) ?? error;
    } finally {
      await this.close();
    }
  }

  async *#frames({
    range,
    placeFor,
  }: RestoreOptions): AsyncGenerator<
    TaskCall<FrameArgs, { bytes: Uint8Array }> & { read: number; release(): void }
  > {
    const { length } = this.header;
    const offsets: Record<number, number> = { [FRAME]: 0, [INDEX]: 0 };
    for (let part = 0; !range || offsets[FRAME] < range.end; ) {
      const headBytes = await this.reader.take(HEAD_BYTES);
      const head = parseHead(headBytes);
      if (head.kind === MORE || head.kind === END) {
        this.chain = checkSeal(headBytes, this.chain, FOREIGN_FRAMES);
        const atEnd = await this.reader.isAtEnd();
        if (head.kind === MORE) {
          await this.#openPart(++part, atEnd);
          continue;
        }
        if (!atEnd) throw corrupt('stray bytes follow the end of the .tpz');
        if (offsets[FRAME] < (length ?? 0))
          throw corrupt('the frames hold less than the header says');
        return;
      }
      if (head.kind >= BASE && (head.kind === BASE || !this.#base))
        throw corrupt('the head of a frame is damaged');
      const counted = head.kind === INDEX ? INDEX : FRAME;
      const offset = offsets[counted];
      offsets[counted] += head.size;
      if (offsets[FRAME] > (length ?? Infinity))
        throw corrupt('the frames hold more than the header says');
      this.chain = checksumOf(headBytes, this.chain);
      const bytes = await this.reader.take(head.stored);
      if (range && offsets[FRAME] <= range.start && !isHeld(head.kind)) continue;
      const into = counted === FRAME ? placeFor?.(offset, head.size) : undefined;
      const { source } = this.reader.opened;
      const change = head.kind >= CHANGE ? await this.#base?.open(bytes, head.size) : undefined;
      const release = () => {
        source.release?.(bytes);
        change?.release();
      };
      const args = { ...head, offset, base: change?.base };
      const inTurn =
        head.kind === COPY ? () => ({ bytes: this.#held.restore(bytes, args, into) }) : undefined;
      yield { bytes: change?.frame ?? bytes, args, into, inTurn, read: this.storedBytes, release };
    }
  }

  /** Parts that were joined end to end go on in the same source. */
  async #openPart(part: number, inNextFile: boolean): Promise<void> {
    if (inNextFile) {
      const opened = await nextPartOf(this.input, part).open(this.options);
      await this.reader.close();
      this.#passed += this.reader.position;
      this.reader = new PartReader(opened);
    }
    [, this.chain] = await readHeader(this.reader, part, this.chain);
  }
}
