// GGUF: a header, key-value pairs, a list of tensors, then their aligned data.

import { countLeading, readUint64, startsWith, textOf, viewOf } from '../base/bytes.js';
import { corrupt, overLimit, unsupported } from '../base/errors.js';
import { checkHeaderSize, checkTensorCount, MAX_NESTING, MAX_RANK } from '../base/limits.js';
import { Cursor } from '../io/cursor.js';
import { byteLengthOf, elementTypeOf } from './element-types.js';
import { countElements, type Format, type LocatedTensor } from './format.js';
import { GGML_TYPES } from './ggml-types.js';

const [UINT32, STRING, ARRAY] = [4, 8, 9];
const VALUE_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, undefined, undefined, 8, 8, 8];
const DEFAULT_ALIGNMENT = 32;

const uint32 = async (cursor: Cursor) => viewOf(await cursor.take(4)).getUint32(0, true);
const uint64 = async (cursor: Cursor) => readUint64(viewOf(await cursor.take(8)), 0);

async function string(cursor: Cursor): Promise<string> {
  const size = await uint64(cursor);
  checkHeaderSize(cursor.position + size);
  return textOf(await cursor.take(size));
}

async function skipValues(
  cursor: Cursor,
  type: number,
  count: number,
  depth: number,
): Promise<void> {
  const size = VALUE_BYTES[type];
  if (!size && type !== STRING && type !== ARRAY)
    throw corrupt(`a value has the unknown type ${type}`);
  if (depth > MAX_NESTING) throw overLimit(`arrays are nested more than ${MAX_NESTING} deep`);
  checkHeaderSize(cursor.position + count * (size ?? 8));
  if (size) return cursor.skip(count * size);
  for (let i = 0; i < count; i++) {
    if (type === STRING) await skipValues(cursor, 0, await uint64(cursor), depth);
    else await skipValues(cursor, await uint32(cursor), await uint64(cursor), depth + 1);
  }
}

async function readTensorInfo(cursor: Cursor): Promise<LocatedTensor> {
  const name = await string(cursor);
  const rank = await uint32(cursor);
  if (rank > MAX_RANK) throw overLimit(`tensor "${name}" has more than ${MAX_RANK} dimensions`);
  const shape: number[] = [];
  while (shape.length < rank) shape.unshift(await uint64(cursor)); // GGUF lists the fastest axis first.
  const type = await uint32(cursor);
  const [dtype, block = 1] = GGML_TYPES[type] ?? [`ggml_type_${type}`];
  const count = countElements(name, shape);
  if (count % block !== 0) throw corrupt(`tensor "${name}" does not fill whole blocks of ${dtype}`);
  return {
    name,
    dtype,
    shape,
    spans: [{ offset: await uint64(cursor), length: byteLengthOf(dtype, count) ?? 0 }],
  };
}

export const gguf: Format = {
  name: 'gguf',

  recognizes: (head) => startsWith(head, 'GGUF'),

  async parse(file) {
    const cursor = new Cursor(file, 4);
    const version = await uint32(cursor);
    if (version !== 2 && version !== 3)
      throw unsupported(
        version > 0xffff ? 'big-endian GGUF is not read' : `GGUF version ${version} is not read`,
      );
    const [tensorCount, pairCount] = [await uint64(cursor), await uint64(cursor)];
    checkTensorCount(Math.max(tensorCount, pairCount));
    let alignment = DEFAULT_ALIGNMENT;
    for (let i = 0; i < pairCount; i++) {
      const [key, type] = [await string(cursor), await uint32(cursor)];
      if (key === 'general.alignment' && type === UINT32) alignment = await uint32(cursor);
      else await skipValues(cursor, type, 1, 0);
    }
    if (alignment === 0) throw corrupt('general.alignment is 0');
    const tensors: LocatedTensor[] = [];
    while (tensors.length < tensorCount) tensors.push(await readTensorInfo(cursor));
    for (const { spans } of tensors)
      spans[0].offset += Math.ceil(cursor.position / alignment) * alignment;
    // A type that we don't know reaches to the next tensor, padding and all.
    const starts = Float64Array.from(tensors, ({ spans }) => spans[0].offset).sort();
    for (const {
      dtype,
      spans: [span],
    } of tensors) {
      if (elementTypeOf(dtype)) continue;
      const next = starts[countLeading(starts, (start) => start <= span.offset)];
      span.length = Math.max(0, (next ?? file.size ?? 0) - span.offset);
    }
    return { tensors };
  },
};
