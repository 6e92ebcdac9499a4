import { bytesOf, concat, utf8 } from '../base/bytes.js';
import { checkOptions, invalid, located } from '../base/errors.js';
import { checkJobOptions, type JobOptions, type Source } from '../base/options.js';
import { init } from '../engine/init.js';
import { Cursor } from '../io/cursor.js';
import { toInput } from '../io/input.js';
import { streamFrom } from '../io/streams.js';
import { shapeText } from '../tensor/shape.js';
import { Tensor, type TensorLike, toTensor } from '../tensor/tensor.js';
import { BINARY_MARK, plainHeader, sizedIntegers } from './binary.js';
import { CompressedMatrix } from './compressed-matrix.js';
import { nextKey, placeOf, readObject } from './scan.js';
import { toText } from './text.js';

/** The entries of a Kaldi archive, binary or text, as they arrive. */
export async function* readArk(
  input: Source,
  options: Pick<JobOptions, 'signal' | 'fetch' | 'stallMs' | 'retryMs'> = {},
): AsyncIterable<[key: string, value: Tensor | CompressedMatrix]> {
  checkJobOptions(options);
  await init();
  const { source } = await toInput(input).open(options);
  const cursor = new Cursor(source);
  let place = '';
  try {
    for (;;) {
      options.signal?.throwIfAborted();
      source.discardBefore?.(cursor.position);
      place = placeOf(undefined, cursor.position);
      const key = await nextKey(cursor);
      if (key === undefined) return;
      place = placeOf(key, cursor.position);
      yield [key, await readObject(cursor)];
    }
  } catch (error) {
    throw located(place, error);
  } finally {
    await source.close?.();
  }
}

function plainOf(key: string, tensor: Tensor): Tensor {
  if (tensor.ndim !== 1 && tensor.ndim !== 2)
    throw invalid(
      `the value of "${key}" must be a vector or a matrix, not ${shapeText(tensor.shape)}`,
    );
  // Kaldi has no matrix with rows but no columns.
  const shaped = tensor.size === 0 ? tensor.reshape(tensor.shape.map(() => 0)) : tensor;
  return Tensor.from(shaped, tensor.dtype === 'float64' ? 'float64' : 'float32');
}

async function entryBytes(
  key: string,
  value: TensorLike | CompressedMatrix,
  text: boolean,
): Promise<Uint8Array> {
  if (typeof key !== 'string' || !/^[^\p{Cc} ]+$/u.test(key))
    throw invalid(`the key ${JSON.stringify(key)} must be a word without spaces`);
  const start = utf8(`${key} ${text ? '' : BINARY_MARK}`);
  if (value instanceof CompressedMatrix)
    return concat([start, text ? utf8(value.toText()) : value.toBytes()]);
  const tensor = await toTensor(`the value of "${key}"`, value).sync();
  if (tensor.dtype === 'int32' && tensor.ndim === 1) {
    const numbers = tensor.data as Int32Array;
    if (text)
      return concat([start, utf8(`${Array.from(numbers, (number) => `${number} `).join('')}\n`)]);
    return concat([start, sizedIntegers([numbers.length]), sizedIntegers(numbers)]);
  }
  const plain = plainOf(key, tensor);
  if (text) return concat([start, utf8(toText(plain))]);
  return concat([
    start,
    plainHeader(plain.dtype as 'float32' | 'float64', plain.shape),
    bytesOf(plain.data),
  ]);
}

type Entry = readonly [key: string, value: TensorLike | CompressedMatrix];

/** float64 stays double, a vector of int32 stays one, and every other type is written as float. */
export function writeArk(
  entries: Iterable<Entry> | AsyncIterable<Entry>,
  options: { text?: boolean } = {},
): ReadableStream<Uint8Array> {
  checkOptions(options, ['text']);
  const isIterable = Symbol.iterator in Object(entries) || Symbol.asyncIterator in Object(entries);
  if (!isIterable || ArrayBuffer.isView(entries))
    throw invalid('entries must be an iterable of [key, value]');
  return streamFrom(async function* () {
    await init();
    for await (const entry of entries) {
      if (!Array.isArray(entry)) throw invalid('entries must be an iterable of [key, value]');
      yield await entryBytes(entry[0], entry[1], options.text ?? false);
    }
  });
}
