// From a tensor's bytes as its format stores them to its values.

import { allocateArray, bitsOf, type DType, itemSizeOf } from '../base/dtype.js';
import { corrupt } from '../base/errors.js';
import type { TensorEntry } from '../formats/format.js';
import { readNpyHeader } from '../formats/npy.js';
import { readVarints } from '../formats/onnx/protobuf.js';
import { inflate } from '../formats/zip.js';
import { Cursor } from '../io/cursor.js';
import { memorySource } from '../io/reader.js';
import { readObject } from '../kaldi/scan.js';
import { type Shape, sizeOfShape } from '../tensor/shape.js';
import { Tensor } from '../tensor/tensor.js';

export function fromVarints(bytes: Uint8Array, dtype: DType, count: number): ArrayBuffer {
  if (count > bytes.length) throw corrupt(`it has fewer than its ${count} values`);
  const wide = itemSizeOf(dtype) === 8;
  const words = allocateArray(
    wide ? 'uint32' : bitsOf(dtype),
    wide ? 2 * count : count,
  ) as Uint32Array<ArrayBuffer>;
  let at = 0;
  readVarints(bytes, count + 1, (low, high) => {
    words[at++] = low;
    if (wide) words[at++] = high;
  });
  if (at !== words.length) throw corrupt(`it does not have ${count} values`);
  return words.buffer;
}

async function inflateArray(deflated: Uint8Array): Promise<ArrayBuffer> {
  const read = (length: number) =>
    inflate(async (offset, count) => deflated.subarray(offset, offset + count), length);
  const { dataStart, length = 0 } = await readNpyHeader('the member', read);
  return (await read(dataStart + length)).slice(dataStart).buffer;
}

function toRowMajor(columnMajor: Tensor, shape: Shape): Tensor {
  const result = Tensor.zeros(columnMajor.dtype, shape);
  const [from, to] = [columnMajor, result].map(
    ({ data, dtype }) => new Tensor(bitsOf(dtype), data.buffer as ArrayBuffer).data,
  );
  let next = 0;
  const walk = (axis: number, at: number, stride: number): void => {
    if (axis === shape.length) to[next++] = from[at];
    else
      for (let i = 0; i < shape[axis]; i++) walk(axis + 1, at + i * stride, stride * shape[axis]);
  };
  if (result.size > 0) walk(0, 0, 1);
  return result;
}

/** As TF.js does it: in float64, and rounded once. */
function dequantize(
  { data, shape }: Tensor,
  { dtype, scale, min }: { dtype: string; scale: number; min: number },
): Tensor {
  const codes = data as Uint16Array;
  if (dtype === 'int32')
    return new Tensor(
      dtype,
      Int32Array.from(codes, (code) => Math.round(code * scale + min)),
      shape,
    );
  return new Tensor(
    'float32',
    Float32Array.from(codes, (code) => code * scale + min),
    shape,
  );
}

/** Takes over `bytes`. */
export async function valuesOf(
  bytes: Uint8Array<ArrayBuffer>,
  dtype: DType,
  { shape, storage = {} }: TensorEntry,
): Promise<Tensor> {
  const { encoding, bigEndian, columnMajor, quantized } = storage;
  if (encoding === 'kaldi') {
    const value = await readObject(new Cursor(memorySource(bytes)));
    return value instanceof Tensor ? value : value.toTensor();
  }
  const size = itemSizeOf(dtype);
  const buffer =
    encoding === 'varint'
      ? fromVarints(bytes, dtype, sizeOfShape(shape))
      : encoding
        ? await inflateArray(bytes)
        : bytes.buffer;
  if (buffer.byteLength !== size * sizeOfShape(shape))
    throw corrupt('its bytes do not match its shape');
  if (bigEndian) {
    // Reversing all bytes swaps each value's, and reversing the values puts them back in order.
    new Uint8Array(buffer).reverse();
    new Tensor(bitsOf(dtype), buffer).data.reverse();
  }
  const tensor = new Tensor(dtype, buffer, shape);
  if (quantized && size > 2) throw corrupt(`${dtype} holds no quantized codes`);
  if (quantized) return dequantize(tensor, quantized);
  return columnMajor ? toRowMajor(tensor, shape) : tensor;
}
