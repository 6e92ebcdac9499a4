import {
  type CompressOptions,
  compress,
  decompress,
  decompressStream,
  type Files,
  inspect,
} from 'tensorpress';
import { type Context, checkpoint, type Model, mapFiles, sizeOf } from './context';
import { checkSize, problem } from './problem';

const GZIPPED_WHOLE = 16e6;

/** For a .tpz, `packed` is what was given and `original` what it restores. */
export async function open(files: Model, context: Context) {
  if (sizeOf(files) === 0) throw problem('EMPTY', 'This file is empty');
  checkSize(sizeOf(files));
  const info = await inspect(files, { signal: context.signal });
  checkSize(info.originalBytes);
  if (info.storedBytes === info.originalBytes) return { info, original: files };
  const parts = (path: string) =>
    Object.keys(files)
      .filter((other) => other.replace(/(\.tpz)\.\d+$/, '$1') === path)
      .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const joined = Object.keys(files)
    .filter((path) => parts(path).length > 0)
    .map(
      (path) =>
        [path.replace(/\.tpz$/i, ''), new Blob(parts(path).map((part) => files[part]))] as const,
    );
  const packed = Object.fromEntries(joined);
  return {
    info,
    packed,
    original: await mapFiles(packed, async (blob) => new Blob([await decompress(blob, context)])),
  };
}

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

export interface Packing {
  original: Model;
  options: CompressOptions;
}

const describe = async (bytes: Files<Uint8Array<ArrayBuffer>>) => ({
  info: await inspect(bytes),
  packed: await mapFiles(bytes, (file) => new Blob([file])),
});

export const pack = async ({ original, options }: Packing, context: Context) =>
  describe(await compress(original, { ...options, ...context }));

let warmAt: number | undefined;

/** As `pack`, with the speed at which the result decodes. */
export async function packAndTime({ original, options }: Packing, context: Context) {
  const bytes = await compress(original, { ...options, ...context });
  let bytesPerSecond = 0;
  warmAt ??= performance.now() + 600;
  // A small model is over before the engine has warmed up, so it gets several tries.
  const until = Math.max(performance.now() + 100, warmAt);
  while (performance.now() < until) {
    const start = performance.now();
    await mapFiles(bytes, (file) =>
      decompressStream(file, { signal: context.signal }).pipeTo(new WritableStream()),
    );
    bytesPerSecond = Math.max(
      bytesPerSecond,
      (1000 * sizeOf(original)) / Math.max(0.1, performance.now() - start),
    );
  }
  return { ...(await describe(bytes)), bytesPerSecond };
}
