// NumPy's .npy: a magic, a Python dict as text, then the data. Nothing is ever unpickled.

import { KIB, startsWith, textOf, viewOf } from '../base/bytes.js';
import { corrupt, overLimit, truncated, unsupported } from '../base/errors.js';
import { sizeOf } from '../io/reader.js';
import { byteLengthOf } from './element-types.js';
import { countElements, type Format, type TensorEntry } from './format.js';

const MAGIC = [0x93, 0x4e, 0x55, 0x4d, 0x50, 0x59];
const LONGEST_NPY_HEADER = 256 * KIB;
const KINDS: Record<string, string> = { f: 'float', i: 'int', u: 'uint', c: 'complex' };

function dtypeOf(kind: string | undefined, size: number): string {
  if (kind === undefined) return 'structured';
  return KINDS[kind]
    ? `${KINDS[kind]}${8 * size}`
    : ({ b: 'bool', O: 'object', U: 'string', S: 'string' }[kind] ?? `numpy_${kind}`);
}

/** Reads the header of an array with `read`. `length` is undefined for a type with no fixed size. */
export async function readNpyHeader(
  name: string,
  read: (length: number) => Promise<Uint8Array>,
): Promise<{ entry: TensorEntry; dataStart: number; length?: number }> {
  const start = await read(12);
  if (start.length < 12) throw truncated(`the header of "${name}" is cut off`);
  if (!startsWith(start, MAGIC)) throw corrupt(`"${name}" is not an .npy array`);
  if (start[6] < 1 || start[6] > 3) throw unsupported(`.npy version ${start[6]} is not read`);
  const dataStart =
    start[6] === 1 ? 10 + viewOf(start).getUint16(8, true) : 12 + viewOf(start).getUint32(8, true);
  if (dataStart > LONGEST_NPY_HEADER)
    throw overLimit(`the header of "${name}" is over the limit of 256 KiB`);
  const header = await read(dataStart);
  if (header.length < dataStart) throw truncated(`the header of "${name}" is cut off`);
  const text = textOf(header.subarray(10));
  const value = (key: string, pattern: string) =>
    new RegExp(`['"]${key}['"]\\s*:\\s*${pattern}`).exec(text);
  const [descr, order, sizes] = [
    value('descr', `(?:['"]([<>|=]?)(\\w)(\\d*)|\\[)`),
    value('fortran_order', '(True|False)'),
    value('shape', '\\(([^)]*)\\)'),
  ];
  if (!descr || !order || !sizes)
    throw corrupt(`the header of "${name}" lacks descr, fortran_order or shape`);
  // Python 2 wrote an L after each size.
  const shape = sizes[1]
    .split(',')
    .filter((size) => size.trim())
    .map((size) => Number(size.replace(/L\s*$/, '')));
  const dtype = dtypeOf(descr[2], Number(descr[3]));
  const storage = {
    ...(descr[1] === '>' && { bigEndian: true }),
    ...(order[1] === 'True' && { columnMajor: true }),
  };
  const entry = {
    name,
    dtype,
    shape,
    storage: Object.keys(storage).length > 0 ? storage : undefined,
  };
  return { entry, dataStart, length: byteLengthOf(dtype, countElements(name, shape)) };
}

export const npy: Format = {
  name: 'npy',

  recognizes: (head) => startsWith(head, MAGIC),

  async parse(file) {
    // The name that numpy.savez gives an array without one.
    const { entry, dataStart, length } = await readNpyHeader('arr_0', (count) =>
      file.read(0, count),
    );
    return {
      tensors: [
        {
          ...entry,
          spans: [{ offset: dataStart, length: length ?? (await sizeOf(file)) - dataStart }],
        },
      ],
    };
  },
};
