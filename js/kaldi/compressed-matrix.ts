import { bytesOf, checkedText, concat, EMPTY, startsWith } from '../base/bytes.js';
import { checkChoice, checkInteger, checkOptions, invalid, truncated } from '../base/errors.js';
import {
  type Coded,
  type CompressedFormat,
  decodeBlock,
  encodeMatrix,
  findRange,
} from '../engine/kaldi.js';
import { shapeText } from '../tensor/shape.js';
import { floatsOf, Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import {
  BINARY_MARK,
  compressedHeader,
  type Header,
  parseHeader,
  parseIntegers,
  tokenOf,
} from './binary.js';
import { parseText, toText } from './text.js';

export type CompressionMethod =
  | 'auto'
  | 'speech-feature'
  | 'two-byte'
  | 'two-byte-integer'
  | 'one-byte'
  | 'one-byte-integer'
  | 'one-byte-unit';

const METHODS: Record<CompressionMethod, [format?: CompressedFormat, range?: [number, number]]> = {
  auto: [],
  'speech-feature': ['CM'],
  'two-byte': ['CM2'],
  'two-byte-integer': ['CM2', [-32768, 65535]],
  'one-byte': ['CM3'],
  'one-byte-integer': ['CM3', [0, 255]],
  'one-byte-unit': ['CM3', [0, 1]],
};

/** Kaldi's compressed matrix, byte for byte. */
export class CompressedMatrix {
  readonly rows: number;
  readonly cols: number;
  readonly format: 'CM' | 'CM2' | 'CM3';
  readonly #coded: Coded;

  /** @internal */
  constructor(coded: Coded) {
    this.rows = coded.rows;
    this.cols = coded.cols;
    this.format = coded.format;
    this.#coded = coded;
  }

  static from(matrix: TensorLike, options: { method?: CompressionMethod } = {}): CompressedMatrix {
    checkOptions(options, ['method']);
    const tensor = toTensor('matrix', matrix);
    const method = checkChoice(
      'method',
      options.method ?? 'auto',
      Object.keys(METHODS) as CompressionMethod[],
    );
    if (tensor.ndim !== 2)
      throw invalid(`matrix must have two dimensions, not the shape ${shapeText(tensor.shape)}`);
    if (tensor.size === 0)
      return new CompressedMatrix({
        format: 'CM',
        min: 0,
        range: 0,
        rows: 0,
        cols: 0,
        data: EMPTY,
      });
    const [rows, cols] = tensor.shape.map((size, i) =>
      checkInteger(`matrix.shape[${i}]`, size, 1, 2 ** 31 - 1),
    );
    const [format = rows > 8 ? 'CM' : 'CM2', fixed] = METHODS[method];
    const values = floatsOf(tensor);
    const [min, range] = findRange(values, fixed);
    return new CompressedMatrix(encodeMatrix(values, { format, min, range, rows, cols }));
  }

  /** Reads any Kaldi matrix, binary or text, and compresses a plain one. */
  static fromBytes(bytes: Uint8Array): CompressedMatrix {
    if (!ArrayBuffer.isView(bytes)) throw invalid('bytes must be a Uint8Array');
    if (bytes.length < 3) throw truncated(`bytes has only ${bytes.length} bytes`);
    const marked = startsWith(bytes, BINARY_MARK);
    const object = bytesOf(bytes).subarray(marked ? BINARY_MARK.length : 0);
    const value =
      marked || tokenOf(object) || startsWith(object, 'CM')
        ? readBinary(object)
        : parseText(checkedText(object, 'bytes', 'a Kaldi matrix'));
    return value instanceof CompressedMatrix
      ? value
      : CompressedMatrix.from(value.ndim === 1 ? value.reshape([1, value.size]) : value);
  }

  toTensor(dtype: 'float32' | 'float64' = 'float32'): Tensor {
    return Tensor.from(
      this.block(0, this.rows, 0, this.cols),
      checkChoice('dtype', dtype, ['float32', 'float64']),
    );
  }

  row(index: number): Tensor {
    return this.block(checkInteger('index', index, 0, this.rows - 1), 1, 0, this.cols).reshape([
      this.cols,
    ]);
  }

  column(index: number): Tensor {
    return this.block(0, this.rows, checkInteger('index', index, 0, this.cols - 1), 1).reshape([
      this.rows,
    ]);
  }

  block(row: number, rows: number, col: number, cols: number): Tensor {
    checkInteger('rows', rows, 0, this.rows - checkInteger('row', row, 0, this.rows));
    checkInteger('cols', cols, 0, this.cols - checkInteger('col', col, 0, this.cols));
    return new Tensor('float32', decodeBlock(this.#coded, row, rows, col, cols), [rows, cols]);
  }

  /** From the token on. */
  toBytes(): Uint8Array<ArrayBuffer> {
    const { format, min, range, rows, cols, data } = this.#coded;
    return concat([compressedHeader(format, min, range, rows, cols), data]);
  }

  toText(): string {
    return toText(this.toTensor());
  }
}

/** Copies `data`, which must have the length that the header gives. */
export function valueFrom(header: Header, data: Uint8Array): Tensor | CompressedMatrix {
  if (header.type === 'int32') return new Tensor('int32', parseIntegers(data));
  if (!('min' in header)) return new Tensor(header.type, concat([data]).buffer, header.shape);
  const { type: format, min, range, shape } = header;
  return new CompressedMatrix({
    format,
    min,
    range,
    rows: shape[0],
    cols: shape[1],
    data: concat([data]),
  });
}

/** `bytes` start at the token. */
function readBinary(bytes: Uint8Array): Tensor | CompressedMatrix {
  const header = parseHeader(bytes);
  const data = bytes.subarray(header.headerBytes, header.headerBytes + header.dataBytes);
  if (data.length < header.dataBytes)
    throw truncated(
      `the header claims ${header.dataBytes} bytes of data, but only ${data.length} follow`,
    );
  return valueFrom(header, data);
}
