// The headers of Kaldi's binary objects.

import { concat, startsWith, textOf, utf8, viewOf } from '../base/bytes.js';
import { corrupt, truncated, unsupported } from '../base/errors.js';
import { type CompressedFormat, compressedBytes } from '../engine/kaldi.js';

export const BINARY_MARK = '\0B';

const HEADER_BYTES = {
  'FM ': 13,
  'DM ': 13,
  'FV ': 8,
  'DV ': 8,
  'CM ': 19,
  'CM2 ': 20,
  'CM3 ': 20,
  // A vector of int32 has no token. Its length, and each number, follows a byte with its size.
  '\x04': 5,
};
type Token = keyof typeof HEADER_BYTES;
/** No object is shorter, and it is enough to tell the token. */
export const SHORTEST_OBJECT = 5;
const SIZED_INTEGER_BYTES = 5;

export type Header = { shape: number[]; headerBytes: number; dataBytes: number } & (
  | { type: 'float32' | 'float64' | 'int32' }
  | { type: CompressedFormat; min: number; range: number }
);

const TOKENS = Object.keys(HEADER_BYTES) as Token[];

export const tokenOf = (bytes: Uint8Array) => TOKENS.find((token) => startsWith(bytes, token));

export const headerBytesOf = (bytes: Uint8Array) => HEADER_BYTES[tokenOf(bytes) ?? '\x04'];

/** `bytes` start at the token. */
export function parseHeader(bytes: Uint8Array): Header {
  const token = tokenOf(bytes);
  const headerBytes = headerBytesOf(bytes);
  if (bytes.length < headerBytes) throw truncated("the data ends within an object's header");
  if (!token)
    throw unsupported(
      `only matrices and vectors are read, not ${JSON.stringify(textOf(bytes.subarray(0, 4)))}`,
    );
  const view = viewOf(bytes);
  const size = (at: number) => {
    if (view.getInt32(at, true) < 0) throw corrupt('a size is negative');
    return view.getInt32(at, true);
  };
  if (token === '\x04')
    return {
      type: 'int32',
      shape: [size(1)],
      headerBytes,
      dataBytes: SIZED_INTEGER_BYTES * size(1),
    };
  if (token[0] !== 'C') {
    const starts = token[1] === 'M' ? [3, 8] : [3];
    if (starts.some((at) => bytes[at] !== 4)) throw corrupt('a size is not a 4-byte integer');
    const shape = starts.map((at) => size(at + 1));
    const dataBytes = shape[0] * (shape[1] ?? 1) * (token[0] === 'F' ? 4 : 8);
    return { type: token[0] === 'F' ? 'float32' : 'float64', shape, headerBytes, dataBytes };
  }
  const type = token.trim() as CompressedFormat;
  const [rows, cols] = [size(token.length + 8), size(token.length + 12)];
  if (cols === 0) return { type: 'CM', min: 0, range: 0, shape: [0, 0], headerBytes, dataBytes: 0 };
  const [min, range] = [0, 4].map((at) => view.getFloat32(token.length + at, true));
  if (!Number.isFinite(min + range))
    throw corrupt('the range of a compressed matrix is not finite');
  return {
    type,
    min,
    range,
    shape: [rows, cols],
    headerBytes,
    dataBytes: compressedBytes(type, rows, cols),
  };
}

export function parseIntegers(data: Uint8Array): Int32Array {
  const view = viewOf(data);
  return Int32Array.from({ length: data.length / SIZED_INTEGER_BYTES }, (_, i) => {
    if (data[SIZED_INTEGER_BYTES * i] !== 4)
      throw unsupported('of lists, only plain ones of int32 are read');
    return view.getInt32(SIZED_INTEGER_BYTES * i + 1, true);
  });
}

export function sizedIntegers(values: ArrayLike<number>): Uint8Array {
  const bytes = new Uint8Array(SIZED_INTEGER_BYTES * values.length).fill(4);
  const view = viewOf(bytes);
  for (let i = 0; i < values.length; i++)
    view.setInt32(SIZED_INTEGER_BYTES * i + 1, values[i], true);
  return bytes;
}

export function plainHeader(type: 'float32' | 'float64', shape: readonly number[]): Uint8Array {
  const token = `${type === 'float32' ? 'F' : 'D'}${shape.length === 2 ? 'M' : 'V'} `;
  return concat([utf8(token), sizedIntegers(shape)]);
}

export const compressedHeader = (
  format: CompressedFormat,
  min: number,
  range: number,
  rows: number,
  cols: number,
) =>
  concat([
    utf8(`${format} `),
    new Uint8Array(Float32Array.of(min, range).buffer),
    new Uint8Array(Int32Array.of(rows, cols).buffer),
  ]);
