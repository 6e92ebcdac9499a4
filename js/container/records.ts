// The fixed-size parts of a .tpz, as docs/format.md gives them.

import { MIB, startsWith, viewOf } from '../base/bytes.js';
import { corrupt, truncated, unsupported } from '../base/errors.js';
import { checksumOf } from '../engine/decoder.js';
import { describeImpostor } from '../io/impostors.js';
import { troubled } from '../io/trouble.js';

export const MAGIC = [0x89, 0x54, 0x50, 0x5a];
export const LATEST_VERSION = 3;
export const LOSSY_FLAG = 1;
export const UPDATE_FLAG = 2;
export const UNKNOWN_LENGTH = 2n ** 64n - 1n;
export const HEADER_BYTES = 24;
export const HEAD_BYTES = 17;
const LARGEST_FRAME = 2 * MIB;
export const LARGEST_INDEX = 128 * MIB;

/** The kinds of record. */
export const FRAME = 1;
export const INDEX = 2;
export const MORE = 3;
export const END = 4;
/** From version 2 on: a frame that copies read from, and a copy. */
export const HELD = 5;
export const COPY = 6;
/** Only in an update: the id of its base, and frames that stand on the base's bytes. */
export const BASE = 7;
export const CHANGE = 8;
export const HELD_CHANGE = 9;

export const isHeld = (kind: number) => kind === HELD || kind === HELD_CHANGE;

export const FOREIGN_FRAMES = 'frames are missing, or come from another file';

export interface Header {
  version: number;
  lossless: boolean;
  isUpdate?: boolean;
  part: number;
  length: number | undefined;
}

export interface Head {
  kind: number;
  stored: number;
  size: number;
  checksum: bigint;
}

export const isTpz = (head: Uint8Array) => startsWith(head, MAGIC);

export const partNumberOf = (header: Uint8Array) => viewOf(header).getUint16(6, true);

/** What a header or a closing record holds in its last eight bytes. */
export const sealOf = (bytes: Uint8Array, chain: bigint) =>
  checksumOf(bytes.subarray(0, -8), chain);

/** Returns the seal, with which the chain goes on. */
export function checkSeal(bytes: Uint8Array, chain: bigint, complaint: string): bigint {
  const seal = viewOf(bytes).getBigUint64(bytes.length - 8, true);
  if (seal !== sealOf(bytes, chain)) throw corrupt(complaint);
  return seal;
}

/** `start` is a part's first bytes; more than the header helps to name what else it may be. */
export function parseHeader(
  start: Uint8Array,
  part: number,
  chain: bigint,
): [Header, chain: bigint] {
  if (!startsWith(start, MAGIC.slice(0, start.length))) {
    const impostor = describeImpostor(start);
    const error = corrupt(impostor?.message ?? 'this is not a .tpz file');
    throw impostor?.code === 'HTML_PAGE' ? troubled('page', error) : error;
  }
  if (start[4] === 0 || start[4] > LATEST_VERSION) {
    throw unsupported(`this .tpz has format version ${start[4]}, which needs a newer tensorpress`);
  }
  if (start.length < HEADER_BYTES)
    throw truncated(`the file ends after ${start.length} bytes, within its header`);
  if (start[5] > (start[4] > 1 ? LOSSY_FLAG | UPDATE_FLAG : LOSSY_FLAG))
    throw unsupported('this .tpz has a flag that needs a newer tensorpress');
  const view = viewOf(start);
  const found = partNumberOf(start);
  if (found !== part)
    throw corrupt(`this is part ${found} of a split .tpz, where part ${part} should be`);
  const complaint = part > 0 ? `part ${part} belongs to another file` : 'the header is damaged';
  const seal = checkSeal(start.subarray(0, HEADER_BYTES), chain, complaint);
  const length = view.getBigUint64(8, true);
  return [
    {
      version: start[4],
      lossless: (start[5] & LOSSY_FLAG) === 0,
      isUpdate: start[5] >= UPDATE_FLAG,
      part,
      length: length === UNKNOWN_LENGTH ? undefined : Number(length),
    },
    seal,
  ];
}

export function parseHead(bytes: Uint8Array): Head {
  const view = viewOf(bytes);
  const kind = bytes[0];
  const stored = view.getUint32(1, true);
  const size = view.getUint32(5, true);
  const sized = size > 0 && size <= LARGEST_FRAME && stored <= size + 2;
  if (kind > HELD_CHANGE)
    throw unsupported(`a record of kind ${kind} needs a newer tensorpress, or is damaged`);
  if (!(kind === MORE || kind === END || (kind === BASE ? stored + size === 0 : kind > 0 && sized)))
    throw corrupt('the head of a frame is damaged');
  return { kind, stored, size, checksum: view.getBigUint64(9, true) };
}

export function writeHead(bytes: Uint8Array, { kind, stored, size, checksum }: Head): void {
  const view = viewOf(bytes);
  bytes[0] = kind;
  view.setUint32(1, stored, true);
  view.setUint32(5, size, true);
  view.setBigUint64(9, checksum, true);
}
