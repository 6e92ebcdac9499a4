// What a format reader tells the rest of the package.

import { corrupt, overLimit } from '../base/errors.js';
import { MAX_RANK } from '../base/limits.js';
import type { Piece } from '../engine/elements.js';
import type { ByteSource } from '../io/reader.js';
import { sizeOfShape } from '../tensor/shape.js';

export const FORMAT_NAMES = [
  'safetensors',
  'onnx',
  'gguf',
  'npy',
  'npz',
  'tfjs',
  'kaldi',
  'tflite',
  'unknown',
] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

export interface Span {
  /** Relative to the file that was parsed; absent for that file itself. */
  file?: string;
  offset: number;
  length: number;
}

/** How stored bytes differ from little-endian values in row-major order. */
export interface Storage {
  bigEndian?: boolean;
  columnMajor?: boolean;
  /** Protobuf varints; a Kaldi object, token and all; or a deflated .npy file. */
  encoding?: 'varint' | 'kaldi' | 'deflate';
  /** TF.js's quantization: a stored code stands for `code * scale + min`, of type `dtype`. */
  quantized?: { dtype: string; scale: number; min: number };
}

export interface TensorEntry {
  name: string;
  dtype: string;
  shape: number[];
  storage?: Storage;
  /** The runs that an encoded tensor is made of, where the format knows them. */
  sections?: Piece[];
  /** Whether the graph uses it as a weight. Absent where there is no graph, or it is small. */
  isWeight?: boolean;
  /** Absent means 0. */
  outputAxis?: number;
  /** Set where a kernel's taps do not lie together, and `outputAxis` is certain. */
  hasChannelsLast?: boolean;
  /** Set where a norm gives each of its layer's outputs the same size. */
  isNormalised?: boolean;
  /** The name of the vector that a norm multiplies its layer's inputs by. */
  inputGain?: string;
  /** Set for int8 weights that must stay within ±127. */
  isSymmetric?: boolean;
  /** Such as `Conv:1`: the operators that read the tensor, and at which input. */
  uses?: string[];
}

export interface LocatedTensor extends TensorEntry {
  spans: Span[];
}

/** A checksum of `covers` that the file keeps at each of `offsets`. */
export interface DigestField {
  algorithm: 'crc32' | 'sha1';
  covers: Span;
  offsets: number[];
}

export interface Contents {
  tensors: LocatedTensor[];
  /** Further files of the model that describe themselves. */
  shards?: string[];
  digests?: DigestField[];
}

export interface Format {
  name: FormatName;
  /** A file of this name is parsed even if it is not recognized, so that its fault is named. */
  usualName?: RegExp;
  /** Given the first few KiB. */
  recognizes(head: Uint8Array): boolean;
  /** Undefined where a closer look shows the file to be something else. Throws if it is malformed. */
  parse(
    file: ByteSource,
    open: (path: string) => Promise<ByteSource | undefined>,
  ): Promise<Contents | undefined>;
}

export const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 0;

/** The number of elements of a shape that was read from a file. */
export function countElements(name: string, shape: unknown): number {
  if (!Array.isArray(shape) || !shape.every(isCount))
    throw corrupt(`tensor "${name}" has an invalid shape`);
  if (shape.length > MAX_RANK)
    throw overLimit(`tensor "${name}" has more than ${MAX_RANK} dimensions`);
  const count = sizeOfShape(shape);
  if (count > 2 ** 50) throw corrupt(`the shape of tensor "${name}" overflows`);
  return count;
}
