// A frame's check holds for any file with the same bytes at that offset. Only the chain of seals
// says which frames belong to this one.

import { corrupt } from '../base/errors.js';
import { checksumOf } from '../engine/decoder.js';
import type { FrameEntry } from './index-content.js';
import {
  checkSeal,
  END,
  FOREIGN_FRAMES,
  HEAD_BYTES,
  HEADER_BYTES,
  MORE,
  parseHead,
} from './records.js';

// As many as a browser sends to one host at once.
const READS_AT_ONCE = 6;

type Read = (position: number, length: number) => Promise<Uint8Array>;

/** Reads every record's head and verifies the seals, as a stream does. For an index without checks. */
export async function readFrameChecks(read: Read, frames: FrameEntry[]): Promise<bigint[]> {
  const heads = new Map<number, Uint8Array>();
  const queue = frames.values();
  const drain = async () => {
    for (const { position } of queue) heads.set(position, await read(position, HEAD_BYTES));
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, drain));

  const readWhole = async (position: number, length: number) => {
    const bytes = heads.get(position) ?? (await read(position, length));
    if (bytes.length !== length) throw corrupt(FOREIGN_FRAMES);
    return bytes;
  };
  const checks = new Map<number, bigint>();
  let chain = checkSeal(await readWhole(0, HEADER_BYTES), 0n, FOREIGN_FRAMES);
  for (let position = HEADER_BYTES; ; ) {
    const bytes = await readWhole(position, HEAD_BYTES);
    const { kind, stored, checksum } = parseHead(bytes);
    if (kind !== MORE && kind !== END) {
      chain = checksumOf(bytes, chain);
      checks.set(position, checksum);
      position += HEAD_BYTES + stored;
      continue;
    }
    chain = checkSeal(bytes, chain, FOREIGN_FRAMES);
    if (kind === END) break;
    position += HEAD_BYTES;
    chain = checkSeal(await readWhole(position, HEADER_BYTES), chain, FOREIGN_FRAMES);
    position += HEADER_BYTES;
  }
  return frames.map(({ position }) => {
    const check = checks.get(position);
    if (check === undefined) throw corrupt('the index does not match the frames');
    return check;
  });
}
