import type { DigestField, FormatName, TensorEntry } from '../formats/format.js';
import type { ByteSource } from '../io/reader.js';

/** What lies of a tensor in one file: all of it, unless it straddles shards. */
export interface Region {
  readonly tensor: TensorEntry;
  readonly offset: number;
  readonly length: number;
  /** Where it starts among the tensor's bytes. Only a straddling tensor has this. */
  readonly start?: number;
}

/** What became of a region in a .tpz. */
export interface Outcome {
  readonly storedBytes?: number;
  /** Both are set where it was quantized. */
  readonly snrDb?: number;
  readonly step?: number;
  readonly exactBecause?: string;
  readonly copyOf?: string;
  readonly floatBecause?: string;
  readonly expandedFor?: string;
  /** Set where statistics guided its rounding. */
  readonly calibrated?: boolean;
  /** Of the original's bytes, where it was quantized. */
  readonly hash?: string;
}

/** What is known about the tensors in one file. A .tpz keeps this in its index. */
export interface Catalog {
  readonly format: FormatName;
  /** By offset. */
  readonly regions: readonly Region[];
  /** One for each region, where the file is a .tpz. */
  readonly outcomes?: readonly Outcome[];
  /** The model's other files that this one names, relative to it. */
  readonly refersTo: string[];
}

export interface Digest extends Omit<DigestField, 'covers'> {
  covers: { path: string; offset: number; length: number };
}

export interface Packed {
  storedBytes: number;
  lossless: boolean;
  /** Set for an update: the id of its base. */
  updateFrom?: string;
}

export interface ModelFile extends Catalog {
  /** The key in `Files`, or empty. */
  readonly path: string;
  /** The original bytes, even where they come out of a .tpz. */
  readonly source: ByteSource;
  /** The checksums that this file holds, and the path of a file that holds one of this. */
  readonly digests?: readonly Digest[];
  readonly checkedBy?: string;
  /** Set where another file describes the tensors in this one. */
  readonly holdsData?: boolean;
  /** Set where the file is a .tpz. */
  readonly packed?: Packed;
  /** Set where an update to it was written too, and pays. */
  readonly update?: { from: string; storedBytes: number };
  /** Set where the encoder has rewritten the file. */
  readonly original?: ModelFile;
  /** Set where it has changed a checksum in it. */
  readonly isAltered?: boolean;
}

export async function closeFiles(files: Iterable<{ source: ByteSource }>): Promise<void> {
  for (const { source } of files) await source.close?.();
}
