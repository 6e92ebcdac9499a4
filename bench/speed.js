// How fast lossy files are made and restored, on one thread.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { compress } from 'tensorpress';
import { decompress } from 'tensorpress/decode';
import { MINILM_ONNX } from '../tests/interop/models.js';
import { copyThroughWasm } from './copy-limit.js';
import { gunzip } from './lossless.js';
import { against, megabytesPerSecond, race } from './measure.js';

const ONE_THREAD = { threads: 1 };

async function rowOf(job, size, contenders, target, rounds) {
  const { ours, copy, peer } = await race(contenders, { rounds, collect: true });
  return {
    job,
    'MB/s': megabytesPerSecond(size, ours),
    'copy alone': megabytesPerSecond(size, copy),
    'gzip or gunzip': megabytesPerSecond(size, peer),
    ratio: against(peer / ours, target),
  };
}

async function decodingRow(original, bits, as) {
  const packed = await compress(original, { bits, as });
  const restored = await decompress(packed);
  const gzipped = gzipSync(restored);
  const contenders = {
    ours: () => decompress(packed, ONE_THREAD),
    copy: () => copyThroughWasm(packed, restored.length),
    peer: () => gunzip(gzipped, restored.length),
  };
  const job = `decompress ${bits} bits to ${as ?? 'floats'}`;
  return rowOf(job, restored.length, contenders, as ? 2.5 : 3, 9);
}

export default async function () {
  const original = readFileSync(MINILM_ONNX);
  const encoding = {
    ours: () => compress(original, { bits: 5, ...ONE_THREAD }),
    copy: () => copyThroughWasm(original, Math.round((original.length * 5) / 32)),
    peer: () => gzipSync(original),
  };
  const rows = [
    await rowOf('compress to 5 bits', original.length, encoding, 2, 3),
    await decodingRow(original, 5),
    await decodingRow(original, 3.5, 'int8'),
    await decodingRow(original, 3.5, 'int4'),
  ];
  return [{ title: 'MiniLM (targets: 2×; to floats 3×; to codes 2.5×)', rows }];
}
