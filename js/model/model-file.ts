import type { CrcField, FormatName, TensorEntry } from '../formats/format.js';
import type { ByteSource } from '../io/reader.js';

/** The part of a tensor that lies in one file: all of it, unless it straddles shards. */
export interface Region {
  tensor: TensorEntry;
  offset: number;
  length: number;
  /** Where it starts among the tensor's bytes. Only a straddling tensor has this. */
  start?: number;
  /** What it takes in a .tpz. */
  storedBytes?: number;
  snrDb?: number;
  step?: number;
  /** Set where quantizing met NaN or infinity. */
  notFinite?: boolean;
}

/** What is known about the tensors in one file. A .tpz keeps this in its index. */
export interface Catalog {
  format: FormatName;
  /** By offset. */
  regions: Region[];
  /** The model's other files that this one names, relative to it. */
  refersTo: string[];
}

export interface ModelFile extends Catalog {
  /** The key in `Files`, or empty. */
  path: string;
  /** The original bytes, even where they come out of a .tpz. */
  source: ByteSource;
  crcs?: CrcField[];
  /** Set where another file describes the tensors in this one. */
  holdsData?: boolean;
  /** Set where the file is a .tpz. */
  packed?: { storedBytes: number; lossless: boolean };
}

export async function closeFiles(files: Iterable<{ source: ByteSource }>): Promise<void> {
  for (const { source } of files) await source.close?.();
}
