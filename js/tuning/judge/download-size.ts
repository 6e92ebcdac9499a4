// What a model's graphs cost a visitor.

import { sum } from '../../base/bytes.js';
import { sliceOf } from '../../io/reader.js';
import { chunksOf, streamFrom } from '../../io/streams.js';
import type { ModelFile } from '../../model/model-file.js';
import type { Graphs } from '../run/graphs.js';

// It takes a second for each 30 MB, and a job asks twice.
const gzippedSizes = new WeakMap<ModelFile, number>();

async function gzippedSizeOf(file: ModelFile): Promise<number> {
  const { source } = file;
  const known = gzippedSizes.get(file);
  if (known !== undefined) return known;
  let size = 0;
  // Of a slice, nothing is discarded, and so the file can be read again.
  await streamFrom(() => chunksOf(sliceOf(source, 0, source.size ?? 0)))
    .pipeThrough(new CompressionStream('gzip') as TransformStream<Uint8Array, Uint8Array>)
    .pipeTo(
      new WritableStream({
        write({ length }) {
          size += length;
        },
      }),
    );
  gzippedSizes.set(file, size);
  return size;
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
