// A weight as a target's operators need it: with the outputs as rows, or with longer rows.

import { allocateBytes, bytesOf, MIB } from '../../base/bytes.js';
import type { ByteSource } from '../../io/reader.js';
import { storedSourceOf } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';
import { sizeOfShape } from '../../tensor/shape.js';

// Rows that are read and moved together, so that what they write stays in the cache.
const BAND = 32;

const itemSizeOf = (tensor: ModelTensor) =>
  storedSourceOf(tensor).size / sizeOfShape(tensor.entry.shape);

/** A matrix whose bytes `make` gives. They are in memory from the first read on, for as long as the result is kept. */
function viewOf(
  tensor: ModelTensor,
  shape: number[],
  make: () => Promise<Uint8Array>,
): ModelTensor {
  const entry = { ...tensor.entry, shape, outputAxis: 0 };
  const length = itemSizeOf(tensor) * sizeOfShape(shape);
  let bytes: Promise<Uint8Array> | undefined;
  const source: ByteSource = {
    size: length,
    async read(offset, count) {
      bytes ??= make();
      return (await bytes).subarray(offset, offset + count);
    },
  };
  const file = { ...tensor.regions[0].file, source };
  return {
    name: tensor.name,
    entry,
    regions: [{ file, region: { tensor: entry, offset: 0, length } }],
  };
}

async function transposedBytes(tensor: ModelTensor): Promise<Uint8Array> {
  const [rows, columns] = tensor.entry.shape.slice(-2);
  const source = storedSourceOf(tensor);
  const Words = itemSizeOf(tensor) === 4 ? Uint32Array : Uint16Array;
  const rowBytes = columns * Words.BYTES_PER_ELEMENT;
  const result = new Words(allocateBytes(source.size).buffer);
  const rowsAtOnce = BAND * Math.ceil(MIB / (BAND * rowBytes));
  for (let start = 0; start < result.length; start += rows * columns) {
    for (let first = 0; first < rows; first += rowsAtOnce) {
      const count = Math.min(rowsAtOnce, rows - first);
      const read = await source.read((start / columns + first) * rowBytes, count * rowBytes);
      const words = new Words(new Uint8Array(read).buffer);
      for (let top = 0; top < count; top += BAND) {
        const end = Math.min(top + BAND, count);
        for (let column = 0; column < columns; column++)
          for (let row = top; row < end; row++)
            result[start + column * rows + first + row] = words[row * columns + column];
      }
    }
  }
  return bytesOf(result);
}

/** A matrix's transpose. Those of a stack's matrices follow each other, as the rows of one. */
export function transposed(tensor: ModelTensor): ModelTensor {
  const { shape } = tensor.entry;
  const [columns] = shape.slice(-2);
  return viewOf(tensor, [sizeOfShape(shape) / columns, columns], () => transposedBytes(tensor));
}

/** A matrix with zeros behind each row, up to so many `columns`. */
export function padded(tensor: ModelTensor, columns: number): ModelTensor {
  const [rows, given] = tensor.entry.shape;
  if (columns === given) return tensor;
  const [from, to] = [given, columns].map((length) => length * itemSizeOf(tensor));
  return viewOf(tensor, [rows, columns], async () => {
    const bytes = await storedSourceOf(tensor).read(0, rows * from);
    const result = allocateBytes(rows * to);
    for (let row = 0; row < rows; row++)
      result.set(bytes.subarray(row * from, (row + 1) * from), row * to);
    return result;
  });
}
