import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { compress, compressStream, decompress, decompressStream } from 'tensorpress';
import { hubFile, python, SAFETENSORS_MODELS } from '../tests/interop/resources.js';
import { copyThroughWasm } from './copy-limit.js';
import { against, drain, megabytesPerSecond, race, verdict } from './measure.js';
import { threadsTable } from './threads.js';

export const PEERS = new URL('python/lossless_peers.py', import.meta.url);
const ONE_THREAD = { threads: 1 };

/** One output chunk is Node's fastest setting: it saves joining them. */
export const gunzip = (gzipped, size) => gunzipSync(gzipped, { chunkSize: size + 1 });

async function measure(name, path) {
  const original = readFileSync(path);
  const isBFloat16 = name.includes('bfloat16');
  const { zstd, zipnn } = python(PEERS, path, isBFloat16 ? 'bfloat16' : 'float32');
  const packed = await compress(original, ONE_THREAD);
  if (!original.equals(await decompress(packed))) throw new Error(`${name} did not round-trip`);
  const gzip9 = gzipSync(original, { level: 9 });
  const { gzip6 } = await race({ gzip6: () => gzipSync(original, { level: 6 }) }, { rounds: 1 });
  const into = new Uint8Array(original.length).fill(1);
  const time = await race(
    {
      compress: () => compress(original, ONE_THREAD),
      compressStream: () => drain(compressStream(original, ONE_THREAD)),
      copyIn: () => copyThroughWasm(original, packed.length),
      decompress: () => decompress(packed, ONE_THREAD),
      decompressStream: () => drain(decompressStream(packed, ONE_THREAD)),
      into: () => decompress(packed, { ...ONE_THREAD, into }),
      copyOut: () => copyThroughWasm(packed, original.length),
      gunzip: () => gunzip(gzip9, original.length),
    },
    { rounds: 5, collect: true },
  );
  const share = (size) => (size / original.length).toFixed(4);
  const speed = (seconds) => megabytesPerSecond(original.length, seconds);
  return [
    {
      model: name,
      MB: original.length / 1e6,
      tensorpress: verdict(
        share(packed.length),
        packed.length < Math.min(zipnn.size, zstd, gzip9.length),
      ),
      ZipNN: share(zipnn.size),
      'zstd -3': share(zstd),
      'gzip -9': share(gzip9.length),
    },
    {
      model: name,
      decompress: speed(time.decompress),
      into: speed(time.into),
      'as a stream': speed(time.decompressStream),
      'copy alone': speed(time.copyOut),
      gunzip: speed(time.gunzip),
      ZipNN: speed(zipnn.decode),
      'decompress over ZipNN': against(zipnn.decode / time.decompress, 0.9),
      'into over ZipNN': against(zipnn.decode / time.into, 2),
      'into over gunzip': against(time.gunzip / time.into, 6),
    },
    {
      model: name,
      compress: speed(time.compress),
      'as a stream': speed(time.compressStream),
      'copy alone': speed(time.copyIn),
      'gzip -6': speed(gzip6),
      ZipNN: speed(zipnn.encode),
      'over gzip': against(gzip6 / time.compress, 20),
    },
  ];
}

export default async function () {
  const rows = [];
  for (const [name, repository] of Object.entries(SAFETENSORS_MODELS))
    rows.push(await measure(name, await hubFile(repository)));
  const tables = [
    'Size over the original (target: below every peer)',
    'Decompression, MB/s (targets: 0.9× native ZipNN; with into 2×, and 6× gunzip)',
    'Compression, MB/s (target: 20× gzip -6)',
  ].map((title, i) => ({ title, rows: rows.map((row) => row[i]) }));
  return [...tables, await threadsTable(await hubFile(SAFETENSORS_MODELS.MiniLM))];
}
