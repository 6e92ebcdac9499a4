// Files that tensorpress wrote, given back to the page: a .tpz, its parts, an update, or the page's zip.
import { decompress } from 'tensorpress';
import { bytesIn, filesWhere, isPackedPath, type Model } from './context';
import { checkSize, problem } from './problem';

const firstPartOf = (path: string) => path.replace(/(\.tpz(\.from-[\da-f]+)?)\.\d+$/i, '$1');
const isUpdate = (path: string) => /\.tpz\.from-[\da-f]+(\.\d+)?$/i.test(path);
const originalOf = (path: string) => firstPartOf(path).replace(/\.tpz(\.from-[\da-f]+)?$/i, '');

/** A model may have its own .tpz beside it, or an earlier result in a folder such as model.tpz/. */
export function isResult(given: Model): boolean {
  const paths = Object.keys(given);
  const plain = paths.filter((path) => !isPackedPath(path));
  const standsAlone = (path: string) =>
    isPackedPath(path) && !plain.includes(originalOf(path)) && !/\.tpz\//i.test(path);
  return plain.length === 0 || paths.some(standsAlone);
}

export function joinedParts(files: Model): Model {
  const paths = Object.keys(files).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const joined = (first: string) =>
    new Blob(paths.filter((path) => firstPartOf(path) === first).map((part) => files[part]));
  return Object.fromEntries(
    [...new Set(paths.map(firstPartOf))].map((first) => [first, joined(first)]),
  );
}

/** The decoder refuses any base but the right one, whatever the files are called. */
async function applied(update: Blob, bases: Model, signal: AbortSignal) {
  for (const [basePath, base] of Object.entries(bases)) {
    const bytes = await decompress(update, { base, signal }).catch((error) =>
      error.code === 'INVALID_ARGUMENT' ? undefined : Promise.reject(error),
    );
    if (bytes) return { basePath, file: new Blob([bytes]) };
  }
  return undefined;
}

/** `packed` is what the restored `files` came from. An update takes the place of its base. */
export async function restored(given: Model, signal: AbortSignal) {
  const packed = new Map(Object.entries(filesWhere(given, (path) => !isUpdate(path))));
  const bases = filesWhere(given, (path) => isPackedPath(path) && !isUpdate(path));
  const files = new Map<string, Blob>();
  for (const [path, update] of Object.entries(filesWhere(given, isUpdate))) {
    const result = await applied(update, bases, signal);
    if (result) {
      packed.delete(result.basePath);
      packed.set(path, update);
      files.set(originalOf(path), result.file);
    } else if (!packed.has(`${originalOf(path)}.tpz`)) {
      throw problem('NO_BASE', `${path} is an update`);
    }
  }
  const isUpdated = files.size > 0;
  for (const [path, file] of packed)
    if (!files.has(originalOf(path)))
      files.set(
        originalOf(path),
        isPackedPath(path) ? new Blob([await decompress(file, { signal })]) : file,
      );
  return { files: Object.fromEntries(files), packed: Object.fromEntries(packed), isUpdated };
}

/** The folder in a zip that this page made. Undefined for any other file, as some models are zips too. */
export async function unzipped(given: Model): Promise<{ name: string; files: Model } | undefined> {
  const [[path, file], ...others] = Object.entries(given);
  if (others.length > 0 || !/\.zip$/i.test(path)) return undefined;
  const [{ unzipSync }, zip] = [await import('fflate'), await bytesIn(file)];
  const paths: string[] = [];
  let bytes = 0;
  unzipSync(zip, {
    filter({ name, originalSize }) {
      paths.push(name);
      bytes += originalSize;
      return false;
    },
  });
  const [name] = paths[0]?.split('/') ?? [];
  if (!paths.some(isPackedPath) || !paths.every((one) => one.startsWith(`${name}/`)))
    return undefined;
  checkSize(bytes);
  const entries = Object.entries(unzipSync(zip, { filter: (entry) => !entry.name.endsWith('/') }));
  return {
    name,
    files: Object.fromEntries(
      entries.map(([one, content]) => [
        one.slice(name.length + 1),
        new Blob([content as BlobPart]),
      ]),
    ),
  };
}
