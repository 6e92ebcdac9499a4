// NumPy's .npz: a zip of .npy files.

import { startsWith, textOf, viewOf } from '../base/bytes.js';
import { corrupt } from '../base/errors.js';
import type { Contents, Format } from './format.js';
import { readNpyHeader } from './npy.js';
import { inflate, LOCAL_HEADER_BYTES, LOCAL_MAGIC, readMembers } from './zip.js';

const NPY_SUFFIX = /\.npy$/i;

export const npz: Format = {
  name: 'npz',

  recognizes: (head) =>
    startsWith(head, LOCAL_MAGIC) &&
    head.length > LOCAL_HEADER_BYTES &&
    NPY_SUFFIX.test(
      textOf(
        head.subarray(LOCAL_HEADER_BYTES, LOCAL_HEADER_BYTES + viewOf(head).getUint16(26, true)),
      ),
    ),

  async parse(file) {
    const contents: Required<Omit<Contents, 'shards'>> = { tensors: [], digests: [] };
    for (const { name, deflated, data, crcOffsets } of await readMembers(file)) {
      if (!NPY_SUFFIX.test(name)) continue;
      const stored = (offset: number, count: number) =>
        file.read(data.offset + offset, Math.max(0, Math.min(count, data.length - offset)));
      const header = await readNpyHeader(name.replace(NPY_SUFFIX, ''), (count) =>
        deflated ? inflate(stored, count) : stored(0, count),
      );
      const { entry, dataStart, length = data.length - dataStart } = header;
      if (deflated) {
        contents.tensors.push({
          ...entry,
          storage: { ...entry.storage, encoding: 'deflate' },
          spans: [data],
        });
        continue;
      }
      if (dataStart + length > data.length)
        throw corrupt(`"${name}" is shorter than its shape needs`);
      contents.tensors.push({ ...entry, spans: [{ offset: data.offset + dataStart, length }] });
      contents.digests.push({ algorithm: 'crc32', covers: data, offsets: crcOffsets });
    }
    return contents;
  },
};
