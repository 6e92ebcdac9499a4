// What a model's graphs cost a visitor.

import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { MIB, sum } from '../base/bytes.js';
import type { ByteSource } from '../io/reader.js';
import type { ModelFile } from '../model/model-file.js';
import type { Graphs } from '../tuning/run/graphs.js';

async function gzippedSizeOf({ source }: ModelFile): Promise<number> {
  let size = 0;
  await pipeline(chunksOf(source), createGzip(), async (chunks: AsyncIterable<Uint8Array>) => {
    for await (const { length } of chunks) size += length;
  });
  return size;
}

export async function* chunksOf(source: ByteSource): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < (source.size ?? 0); at += 4 * MIB) yield await source.read(at, 4 * MIB);
}

/** Of the graphs that stand for `paths`, with their external data. */
export async function downloadOf(
  graphs: Graphs,
  paths: string[],
): Promise<{ bytes: number; gzippedBytes?: number }> {
  const files = [...new Set(paths.flatMap((path) => graphs.filesOf(path).map(([, file]) => file)))];
  const bytes = sum(files, ({ packed, source }) => packed?.storedBytes ?? source.size ?? 0);
  if (files.some(({ packed }) => packed)) return { bytes };
  return { bytes, gzippedBytes: sum(await Promise.all(files.map(gzippedSizeOf)), Number) };
}
