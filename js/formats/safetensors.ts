// Eight bytes of length, a JSON header of that length, then the data.

import { readUint64, textOf, viewOf } from '../base/bytes.js';
import { corrupt, truncated } from '../base/errors.js';
import { checkHeaderSize } from '../base/limits.js';
import { byteLengthOf } from './element-types.js';
import { countElements, type Format, isCount, type LocatedTensor } from './format.js';
import { isObject, parseObject } from './json.js';

const PREFIXES: Record<string, string> = {
  F: 'float',
  BF: 'bfloat',
  I: 'int',
  U: 'uint',
  C: 'complex',
};

/** F32 is float32, F8_E4M3 is float8_e4m3, BOOL is bool. */
const dtypeOf = (name: string) =>
  name.replace(/^(BF|F|I|U|C)(?=\d)/, (prefix) => PREFIXES[prefix]).toLowerCase();

function locate(name: string, entry: unknown, dataStart: number): LocatedTensor {
  if (!isObject(entry) || typeof entry.dtype !== 'string')
    throw corrupt(`tensor "${name}" has no dtype`);
  const [start, end] = Array.isArray(entry.data_offsets) ? entry.data_offsets : [];
  if (!isCount(start) || !isCount(end) || end < start)
    throw corrupt(`tensor "${name}" has invalid data_offsets`);
  const dtype = dtypeOf(entry.dtype);
  const length = end - start;
  const expected = byteLengthOf(dtype, countElements(name, entry.shape)) ?? length;
  if (length !== expected)
    throw corrupt(`tensor "${name}" has ${length} bytes, where its shape needs ${expected}`);
  return {
    name,
    dtype,
    shape: entry.shape as number[],
    spans: [{ offset: dataStart + start, length }],
  };
}

export const safetensors: Format = {
  name: 'safetensors',

  // Either sign will do, so that a damaged header is reported and not taken for another format.
  recognizes(head) {
    if (head.length < 9) return false;
    const text = textOf(head.subarray(8, 1024));
    const plausibleLength = viewOf(head).getUint32(4, true) === 0;
    const hasKeys = /"(__metadata__|data_offsets)"\s*:/.test(text);
    const isText = !head.subarray(0, 8).some((byte) => byte < 9 || byte > 126);
    return (
      (plausibleLength && /^\s*\{\s*("|\}|$)/.test(text)) ||
      (hasKeys && !isText && (plausibleLength || text[0] === '{'))
    );
  },

  async parse(file) {
    const size = readUint64(viewOf(await file.read(0, 8)), 0);
    const cutOff = truncated(`the header claims ${size} bytes, more than the file has`);
    if (8 + size > (file.size ?? Infinity)) throw cutOff;
    checkHeaderSize(size);
    const json = await file.read(8, size);
    if (json.length < size) throw cutOff;
    const header = parseObject(json, 'the header');
    const names = Object.keys(header).filter((name) => name !== '__metadata__');
    const tensors = names.map((name) => locate(name, header[name], 8 + size));
    let end = 0;
    for (const { name, spans } of tensors.sort((a, b) => a.spans[0].offset - b.spans[0].offset)) {
      if (spans[0].length === 0) continue;
      if (spans[0].offset < end) throw corrupt(`tensor "${name}" overlaps another`);
      end = spans[0].offset + spans[0].length;
    }
    return { tensors };
  },
};
