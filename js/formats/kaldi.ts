// Kaldi's archives of matrices and vectors.

import { textOf } from '../base/bytes.js';
import { located } from '../base/errors.js';
import { checkTensorCount, MANY_ENTRIES, MAX_TENSORS } from '../base/limits.js';
import type { Piece } from '../engine/elements.js';
import { COLUMN_HEADER_BYTES } from '../engine/kaldi.js';
import { Cursor } from '../io/cursor.js';
import { sizeOf } from '../io/reader.js';
import { countEntries, nextKey, nextObject, placeOf } from '../kaldi/scan.js';
import type { Format, LocatedTensor } from './format.js';

async function locate(cursor: Cursor, name: string): Promise<LocatedTensor> {
  const start = cursor.position;
  const found = await nextObject(cursor);
  let sections: Piece[] | undefined;
  if ('headerBytes' in found) {
    const { type, shape, dataBytes } = found;
    cursor.skip(dataBytes);
    if (type === 'float32' || type === 'float64')
      return {
        name,
        dtype: type,
        shape,
        spans: [{ offset: cursor.position - dataBytes, length: dataBytes }],
      };
    const head: Piece = { size: cursor.position - dataBytes - start, element: 'plain' };
    const quantiles = type === 'CM' ? COLUMN_HEADER_BYTES * shape[1] : 0;
    sections =
      type === 'int32'
        ? [{ ...head, size: head.size + dataBytes }]
        : [
            head,
            { size: quantiles, element: 'record', fields: [2, 2, 2, 2] },
            { size: dataBytes - quantiles, element: type === 'CM2' ? 'int16' : 'int8' },
          ];
  }
  return {
    name,
    dtype: ('type' in found ? found.type : found.dtype) === 'int32' ? 'int32' : 'float32',
    shape: [...found.shape],
    storage: { encoding: 'kaldi' },
    sections,
    spans: [{ offset: start, length: cursor.position - start }],
  };
}

// Lines of integers are too much like any other text to be told from their start.
const ARCHIVE_START =
  /^\s*[^\s\0{["\ufffd]+[ \t](\0B([FD][MV] |CM|\cD)|\s*\[\s+(-?[\d.][-+\d.e]*\s|\]))/;
/** A file of one object, such as a transform. */
const KEYLESS_START = /^(\0B([FD][MV] |CM)|\s*\[\s+(-?[\d.][-+\d.e]*\s+){2})/;

export const kaldi: Format = {
  name: 'kaldi',

  recognizes: (head) => ARCHIVE_START.test(textOf(head)) || KEYLESS_START.test(textOf(head)),

  async parse(file) {
    await sizeOf(file);
    const cursor = new Cursor(file);
    if (KEYLESS_START.test(textOf(await cursor.peek(256)).slice(0, 256)))
      return { tensors: [await locate(cursor, 'matrix')] };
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
