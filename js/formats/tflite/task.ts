// MediaPipe's .task: a zip of TFLite models, which are stored as they are so that it can map them.
import { startsWith, textOf } from '../../base/bytes.js';
import { corrupt } from '../../base/errors.js';
import { sliceOf } from '../../io/reader.js';
import type { Contents, Format } from '../format.js';
import { LOCAL_MAGIC, readMembers } from '../zip.js';
import { isTflite, tfliteTensorsIn } from './format.js';

// Up to three bytes in front align the first model.
const isZip = (head: Uint8Array) => [0, 1, 2, 3].some((at) => startsWith(head, LOCAL_MAGIC, at));

export const task: Format = {
  name: 'tflite',
  usualName: /\.task$/i,
  recognizes: (head) => isZip(head) && /\.tflite|TFL3/.test(textOf(head.subarray(0, 512))),

  async parse(file) {
    if (!isZip(await file.read(0, 8))) return undefined;
    const contents: Required<Omit<Contents, 'shards'>> = { tensors: [], digests: [] };
    for (const { name, deflated, data, crcOffsets } of await readMembers(file)) {
      const member = sliceOf(file, data.offset, data.length);
      if (deflated || !isTflite(await member.read(0, 8))) continue;
      for (const {
        spans: [span],
        ...tensor
      } of await tfliteTensorsIn(member)) {
        if (span.offset + span.length > data.length)
          throw corrupt(`tensor "${tensor.name}" reaches past the end of ${name}`);
        contents.tensors.push({
          ...tensor,
          name: `${name}/${tensor.name}`,
          spans: [{ ...span, offset: data.offset + span.offset }],
        });
      }
      contents.digests.push({ algorithm: 'crc32', covers: data, offsets: crcOffsets });
    }
    return contents.tensors.length > 0 ? contents : undefined;
  },
};
