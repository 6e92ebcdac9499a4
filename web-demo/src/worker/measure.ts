// What a download costs besides its bytes, and what gzip would make of it.
import { decompressStream, inspect } from 'tensorpress';
import {
  type Context,
  checkpoint,
  filesWhere,
  isPackedPath,
  type Model,
  mapFiles,
} from './context';

const GZIPPED_WHOLE = 16e6;

/** A large model is judged by slices of it. */
export async function gzipSize(model: Model, context: Context) {
  const whole = new Blob(Object.values(model));
  const estimated = whole.size > GZIPPED_WHOLE;
  const slices = estimated
    ? Array.from({ length: 32 }, (_, i) => whole.slice((i * whole.size) / 32).slice(0, 2.5e5))
    : [whole];
  let share = 0;
  for (const slice of slices) {
    await checkpoint(context);
    share +=
      (await new Response(slice.stream().pipeThrough(new CompressionStream('gzip'))).blob()).size /
      slice.size /
      slices.length;
  }
  return { bytes: share * whole.size, estimated };
}

let warmAt: number | undefined;

/** In bytes of the original a second. */
export async function decodingSpeed(model: Model, { signal }: Context): Promise<number> {
  const packed = filesWhere(model, isPackedPath);
  const { originalBytes } = await inspect(model);
  const files = await mapFiles(packed, (blob) => blob.arrayBuffer());
  let fastest = 0;
  warmAt ??= performance.now() + 600;
  // A small model is over before the engine has warmed up, so it gets several tries.
  const until = Math.max(performance.now() + 100, warmAt);
  do {
    const start = performance.now();
    await mapFiles(files, (file) =>
      decompressStream(file, { signal }).pipeTo(new WritableStream()),
    );
    fastest = Math.max(fastest, (1000 * originalBytes) / Math.max(0.1, performance.now() - start));
  } while (performance.now() < until);
  return fastest;
}
