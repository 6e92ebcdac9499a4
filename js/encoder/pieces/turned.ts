// A matrix seen as its transpose, for targets that need the outputs as rows.

import { allocateBytes, bytesOf, MIB } from '../../base/bytes.js';
import type { ByteSource } from '../../io/reader.js';
import { storedSourceOf } from '../../model/read-tensor.js';
import type { ModelTensor } from '../../model/tensors.js';

// Rows that are read and moved together, so that what they write stays in the cache.
const BAND = 32;

async function transposedBytes(tensor: ModelTensor): Promise<Uint8Array> {
  const [rows, columns] = tensor.entry.shape;
  const source = storedSourceOf(tensor);
  const Words = source.size === 4 * rows * columns ? Uint32Array : Uint16Array;
  const rowBytes = source.size / rows;
  const turned = new Words(allocateBytes(source.size).buffer);
  const rowsAtOnce = BAND * Math.ceil(MIB / (BAND * rowBytes));
  for (let first = 0; first < rows; first += rowsAtOnce) {
    const words = new Words(
      new Uint8Array(await source.read(first * rowBytes, rowsAtOnce * rowBytes)).buffer,
    );
    for (let top = 0; top < words.length / columns; top += BAND) {
      const end = Math.min(top + BAND, words.length / columns);
      for (let column = 0; column < columns; column++)
        for (let row = top; row < end; row++)
          turned[column * rows + first + row] = words[row * columns + column];
    }
  }
  return bytesOf(turned);
}

/** It is in memory from its first read on, for as long as the result is kept. */
export function turned(tensor: ModelTensor): ModelTensor {
  const [{ file, region }] = tensor.regions;
  const entry = { ...tensor.entry, shape: tensor.entry.shape.toReversed(), outputAxis: 0 };
  let bytes: Promise<Uint8Array> | undefined;
  const source: ByteSource = {
    size: region.length,
    async read(offset, length) {
      bytes ??= transposedBytes(tensor);
      return (await bytes).subarray(offset, offset + length);
    },
  };
  return {
    name: tensor.name,
    entry,
    regions: [
      { file: { ...file, source }, region: { tensor: entry, offset: 0, length: region.length } },
    ],
  };
}
