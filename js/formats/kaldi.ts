// Kaldi's archives of matrices and vectors.
import type { Piece } from '../engine/elements.js';
import { located } from '../errors.js';
import { textOf } from '../io/bytes.js';
import { Cursor } from '../io/cursor.js';
import { sizeOf } from '../io/reader.js';
import { COLUMN_HEADER_BYTES } from '../kaldi/binary.js';
import { countEntries, nextKey, nextObject, placeOf } from '../kaldi/scan.js';
import { checkTensorCount, MANY_ENTRIES, MAX_TENSORS } from '../limits.js';
import type { Format, LocatedTensor } from './format.js';

async function locate(cursor: Cursor, name: string): Promise<LocatedTensor> {
  const start = cursor.position;
  const found = await nextObject(cursor);
  let sections: Piece[] | undefined;
  if ('headerBytes' in found) {
    const { type, shape, dataBytes } = found;
    cursor.skip(dataBytes);
    if (!('min' in found))
      return {
        name,
        dtype: type,
        shape,
        spans: [{ offset: cursor.position - dataBytes, length: dataBytes }],
      };
    const quantiles = type === 'CM' ? COLUMN_HEADER_BYTES * shape[1] : 0;
    sections = [
      { size: cursor.position - dataBytes - start, element: 'plain' },
      { size: quantiles, element: 'record', fields: [2, 2, 2, 2] },
      { size: dataBytes - quantiles, element: type === 'CM2' ? 'int16' : 'int8' },
    ];
  }
  return {
    name,
    dtype: 'float32',
    shape: [...found.shape],
    storage: { encoding: 'kaldi' },
    sections,
    spans: [{ offset: start, length: cursor.position - start }],
  };
}

export const kaldi: Format = {
  name: 'kaldi',

  recognizes: (head) =>
    /^\s*[^\s\0{["\ufffd]+[ \t](\0B([FD][MV] |CM)|\s*\[\s+(-?[\d.][-+\d.e]*\s|\]))/.test(
      textOf(head),
    ),

  async parse(file) {
    await sizeOf(file);
    const cursor = new Cursor(file);
    const tensors: LocatedTensor[] = [];
    for (let key = await nextKey(cursor); key !== undefined; key = await nextKey(cursor)) {
      if (tensors.length === MANY_ENTRIES)
        checkTensorCount(await countEntries(new Cursor(file), MAX_TENSORS + 1));
      const place = placeOf(key, cursor.position);
      checkTensorCount(
        tensors.push(
          await locate(cursor, key).catch((error) => Promise.reject(located(place, error))),
        ),
      );
    }
    return { tensors };
  },
};
