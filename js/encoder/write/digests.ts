// Keeps the checksums that a model holds of its own bytes right for the quantized ones.

import { sha1 } from '@noble/hashes/legacy.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { bytesOf, countLeading, utf8 } from '../../base/bytes.js';
import { append, groupBy } from '../../base/collections.js';
import { crc32 } from '../../engine/encoder.js';
import { type Splice, splicedSource } from '../../io/spliced-source.js';
import type { Digest, ModelFile } from '../../model/model-file.js';
import type { Cutting } from '../pieces/treatment.js';
import { isTouched } from '../pieces/treatment.js';
import { restoredFrames } from '../quantize/restore.js';

interface Hasher {
  update(bytes: Uint8Array): void;
  /** As the file holds it. */
  finish(): Uint8Array;
}

const HASHERS: Record<Digest['algorithm'], () => Hasher> = {
  crc32() {
    let crc = 0;
    return {
      update(bytes) {
        crc = crc32(bytes, crc);
      },
      finish: () => bytesOf(Uint32Array.of(crc)),
    };
  },
  sha1() {
    const hash = sha1.create();
    return { update: (bytes) => hash.update(bytes), finish: () => utf8(bytesToHex(hash.digest())) };
  },
};

interface Patch {
  offset: number;
  bytes: Uint8Array;
}

function patched(file: ModelFile, patches: Patch[]): ModelFile {
  const splices: Splice[] = [];
  let at = 0;
  for (const { offset, bytes } of patches.toSorted((a, b) => a.offset - b.offset)) {
    if (offset < at) continue; // A damaged zip may list one member twice.
    splices.push({ offset: at, length: offset - at }, bytes);
    at = offset + bytes.length;
  }
  splices.push({ offset: at, length: (file.source.size ?? 0) - at });
  return { ...file, source: splicedSource(file.source, splices), isAltered: true };
}

function coversWeights(
  { regions }: ModelFile,
  { offset, length }: Digest['covers'],
  cutting: Cutting,
): boolean {
  const before = (position: number) => countLeading(regions, (region) => region.offset < position);
  return regions
    .slice(before(offset), before(offset + length))
    .some((region) => cutting.treatments.has(region));
}

export async function withRightDigests(
  files: readonly ModelFile[],
  cutting: Cutting,
  signal?: AbortSignal,
): Promise<ModelFile[]> {
  const all = files.flatMap((holder) =>
    (holder.digests ?? []).map((digest) => ({ ...digest, holder })),
  );
  const byPath = groupBy(all, ({ covers }) => covers.path);
  const patches = new Map<ModelFile, Patch[]>();
  for (const file of files.filter((file) => byPath.has(file.path) && isTouched(file, cutting))) {
    const open = (byPath.get(file.path) ?? [])
      .filter(({ covers }) => coversWeights(file, covers, cutting))
      .map((digest) => ({ ...digest, hasher: HASHERS[digest.algorithm]() }));
    for await (const { offset, bytes } of restoredFrames(file, cutting, { signal, threads: 1 })) {
      for (const { covers, hasher } of open) {
        const [start, end] = [covers.offset - offset, covers.offset + covers.length - offset];
        if (end > 0 && start < bytes.length) hasher.update(bytes.subarray(Math.max(0, start), end));
      }
    }
    for (const { holder, offsets, hasher } of open) {
      const bytes = hasher.finish();
      for (const offset of offsets) append(patches, holder, { offset, bytes });
    }
  }
  return files.map((file) => (patches.has(file) ? patched(file, patches.get(file) ?? []) : file));
}
