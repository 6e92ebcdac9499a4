// An update's frame lists the ranges of the base that it stands on. An id names a base by its content.
import { bytesOf, viewOf } from '../base/bytes.js';
import { corrupt } from '../base/errors.js';
import { checksumOf } from '../engine/decoder.js';
import { BASE, HEAD_BYTES, parseHead } from './records.js';

export const RANGE_BYTES = 16;

/** `length` bytes from `source` in the base, for position `at` in the frame. */
export interface BaseRange {
  at: number;
  length: number;
  source: number;
}

interface BaseReader {
  size: number;
  copyTo(target: Uint8Array, offset: number): Promise<void>;
}

const idText = (id: bigint) => id.toString(16).padStart(16, '0');

/** From the checks of all frames, so it is the same for a whole file and an update to it. */
export const idOf = (checks: readonly bigint[]) =>
  idText(checksumOf(bytesOf(BigUint64Array.from(checks)), 0n));

/** `record` follows an update's header. */
export function baseIdIn(record: Uint8Array): string {
  if (record.length < HEAD_BYTES || record[0] !== BASE)
    throw corrupt('the update does not name its base');
  return idText(parseHead(record).checksum);
}

export function writeRanges(ranges: readonly BaseRange[]): Uint8Array {
  const bytes = new Uint8Array(4 + RANGE_BYTES * ranges.length);
  const view = viewOf(bytes);
  view.setUint32(0, ranges.length, true);
  for (const [i, { at, length, source }] of ranges.entries()) {
    view.setUint32(4 + RANGE_BYTES * i, at, true);
    view.setUint32(8 + RANGE_BYTES * i, length, true);
    view.setBigUint64(12 + RANGE_BYTES * i, BigInt(source), true);
  }
  return bytes;
}

/** Fills a frame's `bytes` with the base's, and with zeros between them. */
export async function readRanges(
  base: BaseReader,
  ranges: Iterable<BaseRange>,
  bytes: Uint8Array,
): Promise<Uint8Array> {
  let end = 0;
  for (const { at, length, source } of ranges) {
    if (at < end || length === 0 || at + length > bytes.length || source + length > base.size)
      throw corrupt('a range of the base is damaged');
    bytes.fill(0, end, at);
    await base.copyTo(bytes.subarray(at, at + length), source);
    end = at + length;
  }
  return bytes.fill(0, end);
}

/** Splits a change's stored bytes into a frame and what that stands on, which goes into `place`. */
export async function openChange(base: BaseReader, stored: Uint8Array, place: Uint8Array) {
  const view = viewOf(stored);
  const end = stored.length < 4 ? Infinity : 4 + RANGE_BYTES * view.getUint32(0, true);
  if (end > stored.length) throw corrupt('a range of the base is damaged');
  const ranges: BaseRange[] = [];
  for (let at = 4; at < end; at += RANGE_BYTES)
    ranges.push({
      at: view.getUint32(at, true),
      length: view.getUint32(at + 4, true),
      source: Number(view.getBigUint64(at + 8, true)),
    });
  return { frame: stored.subarray(end), base: await readRanges(base, ranges, place) };
}
