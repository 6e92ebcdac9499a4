import { hexOf, viewOf } from '../../base/bytes.js';
import { overLimit } from '../../base/errors.js';
import { type WholeFile, writeIndex } from '../../container/index-content.js';
import {
  BASE,
  END,
  HEAD_BYTES,
  HEADER_BYTES,
  type Header,
  INDEX,
  LARGEST_INDEX,
  LATEST_VERSION,
  LOSSY_FLAG,
  MAGIC,
  MORE,
  parseHead,
  sealOf,
  UNKNOWN_LENGTH,
  UPDATE_FLAG,
  writeHead,
} from '../../container/records.js';
import { checksumOf } from '../../engine/decoder.js';
import type { Catalog } from '../../model/model-file.js';
import { encodeFrame } from '../code/frame.js';
import { frameBytesFor } from '../pieces/treatment.js';

/** Some bytes of a .tpz, and which of its parts they go to. */
export interface Chunk {
  part: number;
  bytes: Uint8Array;
}

export const SMALLEST_PART = 4096;
const LAST_PART = 0xffff;

/** Puts records in order: it chains their checksums, starts new parts, and adds the index. */
export class ContainerWriter {
  /** All bytes so far, in all parts. */
  position = 0;
  readonly frameBytes: number;
  #part = 0;
  #partStart = 0;
  #chain = 0n;
  readonly #frames: { position: number; size: number; check: bigint }[] = [];

  constructor(
    readonly header: Omit<Header, 'part' | 'version'>,
    readonly partBytes = Infinity,
    /** For an update. */
    readonly baseId?: string,
  ) {
    this.frameBytes = frameBytesFor(partBytes);
  }

  start(): Chunk[] {
    const header = this.#header();
    if (this.baseId === undefined) return [header];
    const record = new Uint8Array(HEAD_BYTES);
    writeHead(record, { kind: BASE, stored: 0, size: 0, checksum: BigInt(`0x${this.baseId}`) });
    return [header, ...this.#record(record)];
  }

  #header(): Chunk {
    const { lossless, length } = this.header;
    const bytes = new Uint8Array(HEADER_BYTES);
    bytes.set([
      ...MAGIC,
      LATEST_VERSION,
      (lossless ? 0 : LOSSY_FLAG) | (this.baseId === undefined ? 0 : UPDATE_FLAG),
    ]);
    viewOf(bytes).setUint16(6, this.#part, true);
    viewOf(bytes).setBigUint64(8, length === undefined ? UNKNOWN_LENGTH : BigInt(length), true);
    return this.#sealed(bytes);
  }

  frame(record: Uint8Array): Chunk[] {
    const { size, checksum: check } = parseHead(record);
    const chunks = this.#record(record);
    this.#frames.push({
      position: this.position - record.length,
      size,
      check,
    });
    return chunks;
  }

  /** The records of the index. They take effect only in `finish`, so a caller may compare sizes. */
  index(catalog?: Catalog, whole?: WholeFile): Uint8Array[] | undefined {
    const spans = this.#frames.map(({ position, size, check }, i) => ({
      size,
      check,
      span: (this.#frames[i + 1]?.position ?? this.position) - position,
    }));
    const content = writeIndex(spans, catalog, whole);
    if (content.length > LARGEST_INDEX) return undefined;
    const records: Uint8Array[] = [];
    for (let offset = 0; offset < content.length; offset += this.frameBytes) {
      const bytes = content.subarray(offset, offset + this.frameBytes);
      records.push(
        encodeFrame.run(bytes, {
          kind: INDEX,
          offset,
          pieces: [{ size: bytes.length, element: 'plain' }],
        }).bytes,
      );
    }
    return records;
  }

  finish(index = this.index()): Chunk[] {
    if (!index) throw overLimit('the file has too many frames for its index');
    const indexStart = this.position;
    return [
      ...index.flatMap((record) => this.#record(record)),
      this.#close(END, this.position - indexStart),
    ];
  }

  /** `end` is the last chunk that `finish` gave. */
  describeEnd(end: Chunk): WholeFile {
    return { part: end.part, size: this.position - this.#partStart, end: hexOf(end.bytes) };
  }

  #record(bytes: Uint8Array): Chunk[] {
    const chunks: Chunk[] = [];
    if (this.position - this.#partStart + bytes.length + HEAD_BYTES > this.partBytes) {
      chunks.push(this.#close(MORE, 0));
      if (this.#part++ === LAST_PART)
        throw overLimit('that would be more than 65,536 parts: split into larger ones');
      this.#partStart = this.position;
      chunks.push(this.#header());
    }
    this.#chain = checksumOf(bytes.subarray(0, HEAD_BYTES), this.#chain);
    return [...chunks, this.#placed(bytes)];
  }

  #close(kind: number, stored: number): Chunk {
    const bytes = new Uint8Array(HEAD_BYTES);
    writeHead(bytes, { kind, stored, size: 0, checksum: 0n });
    return this.#sealed(bytes);
  }

  #sealed(bytes: Uint8Array): Chunk {
    this.#chain = sealOf(bytes, this.#chain);
    viewOf(bytes).setBigUint64(bytes.length - 8, this.#chain, true);
    return this.#placed(bytes);
  }

  #placed(bytes: Uint8Array): Chunk {
    this.position += bytes.length;
    return { part: this.#part, bytes };
  }
}
