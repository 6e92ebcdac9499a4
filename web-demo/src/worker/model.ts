import { downloadZip } from 'client-zip';
import {
  type CompressOptions,
  compress,
  decompress,
  decompressStream,
  type Files,
  inspect,
  type ModelInfo,
} from 'tensorpress';
import {
  type Context,
  checkpoint,
  type Model,
  mapFiles,
  sizeOf,
  withoutPacked,
  withSuffix,
} from './context';
import { type Graph, graphIn } from './graph';
import { checkSize, problem } from './problem';

const GZIPPED_WHOLE = 16e6;

/** By the original's path, with its parts joined. */
function joinedParts(files: Model): Model {
  const partsOf = (path: string) =>
    Object.keys(files)
      .filter((other) => other.replace(/(\.tpz)\.\d+$/, '$1') === path)
      .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const firsts = Object.keys(files).filter(
    (path) => partsOf(path).length > 0 && !/\.tpz\.from-/.test(path),
  );
  return Object.fromEntries(
    firsts.map((path) => [
      path.replace(/\.tpz$/i, ''),
      new Blob(partsOf(path).map((part) => files[part])),
    ]),
  );
}

/** For a .tpz, `packed` is what was given and `files` what it restores. */
export async function open(
  given: Model,
  { signal }: Context,
): Promise<{ info: ModelInfo; files: Model; packed?: Model; graph?: Graph }> {
  if (sizeOf(given) === 0) throw problem('EMPTY', 'This file is empty');
  checkSize(sizeOf(given));
  const plain = withoutPacked(given);
  const info = await inspect(Object.keys(plain).length > 0 ? plain : given, { signal });
  checkSize(info.originalBytes);
  const isPacked = info.storedBytes !== info.originalBytes;
  const packed = isPacked ? joinedParts(given) : undefined;
  const files = packed
    ? await mapFiles(packed, async (blob) => new Blob([await decompress(blob, { signal })]))
    : given;
  return {
    info: { ...info, originalBytes: sizeOf(files) },
    files,
    packed: packed && withSuffix(packed),
    graph: info.format === 'onnx' ? await graphIn(files, signal) : undefined,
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
  files: Model;
  options: CompressOptions;
  older?: { files: Model; packed?: Model };
}

const asBlobs = (files: Files<Uint8Array<ArrayBuffer>>) =>
  mapFiles(files, (bytes) => new Blob([bytes]));

/** `files` are the whole .tpz files, and `download` has the updates too. */
export async function pack(
  { files, options, older }: Packing,
  context: Context,
): Promise<{ info: ModelInfo; files: Model; download?: Model; updateBytes?: number }> {
  // An older model that is no .tpz yet counts as made with the same setting.
  const base =
    older &&
    (older.packed ??
      withSuffix(
        await compress(older.files, { ...options, statistics: undefined, keep: [], ...context }),
      ));
  const whole = withSuffix(
    await asBlobs(await compress(files, { ...options, base, whole: true, ...context })),
  );
  const info = await inspect(whole);
  if (!base) return { info, files: whole, download: whole };
  const changes = await asBlobs(await compress(files, { ...options, base, ...context }));
  const { updates: listed = [] } = await inspect(withSuffix(changes));
  const updates = Object.fromEntries(
    listed.map(({ path, from }) => [`${path}.tpz.from-${from}`, changes[path]]),
  );
  return {
    info,
    files: whole,
    download: { ...whole, ...updates },
    updateBytes: sizeOf(updates) > 0 ? sizeOf(changes) : undefined,
  };
}

/** One file as it is, and several as a zip with their paths. */
export async function bundle({
  name,
  files,
  isPacked,
}: {
  name: string;
  files: Model;
  isPacked: boolean;
}): Promise<{ name: string; file: Blob }> {
  const entries = Object.entries(files);
  if (entries.length === 1) return { name: entries[0][0].replace(/.*\//, ''), file: entries[0][1] };
  const isFolder = entries.filter(([path]) => !path.includes('.tpz.from-')).length > 1;
  const folder = isPacked ? `${name}.tpz` : name.replace(/\.tpz$/i, '');
  const file = await downloadZip(
    entries.map(([path, input]) => ({ name: isFolder ? `${folder}/${path}` : path, input })),
  ).blob();
  return { name: `${folder}.zip`, file };
}

let warmAt: number | undefined;

/** In bytes of the original a second. */
export async function decodingSpeed(packed: Model, { signal }: Context): Promise<number> {
  const { originalBytes } = await inspect(packed);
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
