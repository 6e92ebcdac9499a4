// Just enough of zip, and zip64, to find its members.

import { KIB, readUint64, startsWith, textOf, viewOf } from '../base/bytes.js';
import { corrupt, messageOf, truncated, unsupported } from '../base/errors.js';
import { checkTensorCount } from '../base/limits.js';
import { readerOf } from '../io/chunk-reader.js';
import { Cursor } from '../io/cursor.js';
import { type ByteSource, sizeOf } from '../io/reader.js';
import { StreamSource } from '../io/stream-source.js';
import type { Span } from './format.js';

export const LOCAL_MAGIC = 'PK\x03\x04';
export const LOCAL_HEADER_BYTES = 30;
const END_BYTES = 22;
const LOCATOR_BYTES = 20;
const [STORED, DEFLATED] = [0, 8];
const [ENCRYPTED, HAS_DESCRIPTOR] = [1, 8];
const IN_ZIP64_FIELD = 0xffffffff;

export interface Member {
  name: string;
  deflated: boolean;
  data: Span;
  /** Where the file keeps the member's CRC-32. */
  crcOffsets: number[];
}

async function findDirectory(
  file: ByteSource,
): Promise<{ offset: number; count: number; prefix: number }> {
  const start = Math.max(0, (await sizeOf(file)) - 65 * KIB);
  const tail = await file.read(start, 65 * KIB);
  const end = tail.findLastIndex(
    (byte, at) =>
      byte === 0x50 && at + END_BYTES <= tail.length && startsWith(tail, 'PK\x05\x06', at),
  );
  if (end < 0) throw truncated('the zip directory at the end is missing');
  const view = viewOf(tail);
  if (!startsWith(tail, 'PK\x06\x07', end - LOCATOR_BYTES)) {
    const stated = view.getUint32(end + 16, true);
    // Bytes that were put in front of a zip are not in its offsets.
    const prefix = Math.max(0, start + end - view.getUint32(end + 12, true) - stated);
    return { offset: prefix + stated, count: view.getUint16(end + 10, true), prefix };
  }
  const wide = viewOf(await new Cursor(file, readUint64(view, end - LOCATOR_BYTES + 8)).take(56));
  return { offset: readUint64(wide, 48), count: readUint64(wide, 32), prefix: 0 };
}

/** Those of `values` that are too large stand, in order, in the zip64 field of `extra`. */
function widened(values: number[], extra: DataView): number[] {
  let at = 0;
  while (at + 4 <= extra.byteLength && extra.getUint16(at, true) !== 1)
    at += 4 + extra.getUint16(at + 2, true);
  at -= 4;
  return values.map((value) => {
    if (value !== IN_ZIP64_FIELD) return value;
    at += 8;
    if (at + 8 > extra.byteLength) throw corrupt('a zip64 field is missing');
    return readUint64(extra, at);
  });
}

async function readMember(directory: Cursor, body: Cursor, prefix: number): Promise<Member> {
  const crcOffset = directory.position + 16;
  const fixed = await directory.take(46);
  if (!startsWith(fixed, 'PK\x01\x02')) throw corrupt('the zip directory is damaged');
  const [flags, method, nameBytes, extraBytes, commentBytes] = [8, 10, 28, 30, 32].map((at) =>
    viewOf(fixed).getUint16(at, true),
  );
  const name = textOf(await directory.take(nameBytes));
  const [, length, local] = widened(
    [24, 20, 42].map((at) => viewOf(fixed).getUint32(at, true)),
    viewOf(await directory.take(extraBytes)),
  );
  directory.skip(commentBytes);
  if (flags & ENCRYPTED || (method !== STORED && method !== DEFLATED))
    throw unsupported(`"${name}" is encrypted, or compressed by other means than deflate`);

  body.position = prefix + local;
  const header = await body.take(LOCAL_HEADER_BYTES);
  if (!startsWith(header, LOCAL_MAGIC)) throw corrupt(`the zip header of "${name}" is damaged`);
  const offset =
    body.position + viewOf(header).getUint16(26, true) + viewOf(header).getUint16(28, true);
  body.skip(offset + length - body.position);
  const localCrc =
    flags & HAS_DESCRIPTOR
      ? body.position + (startsWith(await body.peek(4), 'PK\x07\x08') ? 4 : 0)
      : prefix + local + 14;
  return {
    name,
    deflated: method === DEFLATED,
    data: { offset, length },
    crcOffsets: [localCrc, crcOffset],
  };
}

export async function readMembers(file: ByteSource): Promise<Member[]> {
  const { offset, count, prefix } = await findDirectory(file);
  checkTensorCount(count);
  const [directory, body] = [new Cursor(file, offset), new Cursor(file)];
  const members: Member[] = [];
  while (members.length < count) members.push(await readMember(directory, body, prefix));
  return members;
}

/** The first `length` bytes of what `deflated` holds. It inflates little more than that. */
export async function inflate(
  deflated: (offset: number, length: number) => Promise<Uint8Array>,
  length: number,
): Promise<Uint8Array> {
  const chunkBytes = length < 64 * KIB ? KIB : 64 * KIB;
  let at = 0;
  const input = new ReadableStream({
    async pull(controller) {
      const chunk = await deflated(at, chunkBytes);
      at += chunkBytes;
      if (chunk.length > 0) controller.enqueue(chunk);
      else controller.close();
    },
  });
  const output = new StreamSource(
    readerOf(input.pipeThrough(new DecompressionStream('deflate-raw'))),
  );
  try {
    return await output.read(0, length);
  } catch (error) {
    throw corrupt(`a deflated member is damaged (${messageOf(error)})`);
  } finally {
    await output.close();
  }
}
