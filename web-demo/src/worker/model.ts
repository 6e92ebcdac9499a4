import { type CompressOptions, compress, decompress, decompressStream, inspect } from 'tensorpress';
import { type Context, checkpoint, type Model, mapFiles, sizeOf } from './context';

const LARGEST_MODEL = 1.5e9;
const GZIPPED_WHOLE = 16e6;

function checkSize(bytes: number): void {
  if (bytes > LARGEST_MODEL)
    throw Object.assign(new Error('This model is too large for a tab'), { code: 'LIMIT' });
}

/** An address, `owner/name` or `owner/name/path`. */
export async function download(address: string, { signal, onProgress }: Context): Promise<Model> {
  const [, repository, path] = /^([\w-]+\/[\w.-]+)(?:\/(.+))?$/.exec(address) ?? [];
  const urls = repository
    ? (path ? [path] : ['model.safetensors', 'onnx/model.onnx']).map(
        (file) => `https://huggingface.co/${repository}/resolve/main/${file}`,
      )
    : [address];
  let failure = 'could not be reached';
  for (const url of urls) {
    const response = await fetch(url, { signal }).catch(() => undefined);
    if (response) failure = `answered with status ${response.status}`;
    if (!response?.ok || !response.body) continue;
    const total = Number(response.headers.get('content-length')) || undefined;
    let done = 0;
    const counter = new TransformStream<Uint8Array>({
      transform(chunk, output) {
        done += chunk.length;
        checkSize(total ?? done);
        onProgress({ done, total });
        output.enqueue(chunk);
      },
    });
    return {
      [decodeURIComponent(url.replace(/[?#].*/, '').replace(/.*\//, '')) || 'model']:
        await new Response(response.body.pipeThrough(counter)).blob(),
    };
  }
  throw Object.assign(new Error(`The address ${address} ${failure}`), { code: 'DOWNLOAD' });
}

/** For a .tpz, `packed` is what was given and `original` what it restores. */
export async function open(files: Model, context: Context) {
  if (sizeOf(files) === 0) throw Object.assign(new Error('This file is empty'), { code: 'EMPTY' });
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

export async function pack(
  { original, options }: { original: Model; options: CompressOptions },
  context: Context,
) {
  const bytes = await compress(original, { ...options, ...context });
  let bytesPerSecond = 0;
  // A small model is over before the engine has warmed up, so it gets several tries.
  for (const until = performance.now() + 100; performance.now() < until; ) {
    const start = performance.now();
    await mapFiles(bytes, (file) =>
      decompressStream(file, { signal: context.signal }).pipeTo(new WritableStream()),
    );
    bytesPerSecond = Math.max(
      bytesPerSecond,
      (1000 * sizeOf(original)) / Math.max(0.1, performance.now() - start),
    );
  }
  return {
    info: await inspect(bytes),
    bytesPerSecond,
    packed: await mapFiles(bytes, (file) => new Blob([file])),
  };
}
