// Kaldi's archives of matrices and vectors.
import { located } from '../errors.js';
import { textOf } from '../io/bytes.js';
import { Cursor } from '../io/cursor.js';
import { sizeOf } from '../io/reader.js';
import { nextKey, nextObject, placeOf } from '../kaldi/scan.js';
import { checkTensorCount, type Format, type LocatedTensor } from './format.js';

async function locate(cursor: Cursor, name: string): Promise<LocatedTensor> {
  const start = cursor.position;
  const found = await nextObject(cursor);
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
  }
  return {
    name,
    dtype: 'float32',
    shape: [...found.shape],
    storage: { encoding: 'kaldi' },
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
