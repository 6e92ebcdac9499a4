import { corrupt } from '../base/errors.js';

/** With forward slashes and no `.` or `..`. Undefined for a path that leaves its folder. */
function containedPath(path: string): string | undefined {
  if (/^([\\/]|[a-z][a-z\d+.-]*:)|\0/i.test(path)) return undefined;
  const names: string[] = [];
  for (const name of path.split(/[\\/]/)) {
    if (name === '..' && names.pop() === undefined) return undefined;
    if (name !== '..' && name !== '.' && name !== '') names.push(name);
  }
  return names.join('/') || undefined;
}

/** For a path that a model file names. */
export function checkReference(path: string): string {
  const contained = containedPath(path);
  if (contained) return contained;
  throw corrupt(`the path "${path}" leaves the model's folder`);
}

/** The same for all spellings of a path. macOS stores accents decomposed. */
const keyOf = (path: string) => (containedPath(path) ?? path).normalize();

/** As it is spelled in `path`, with its closing slash. */
export const folderOf = (path: string) => path.replace(/[^/\\]*$/, '');

/** Finds a file by its path, or else by another spelling of that path. */
export class PathMap<T> {
  readonly #exact = new Map<string, T>();
  readonly #byKey = new Map<string, T>();

  set(path: string, value: T): void {
    this.#exact.set(path, value);
    if (!this.#byKey.has(keyOf(path))) this.#byKey.set(keyOf(path), value);
  }

  get(path: string): T | undefined {
    return this.#exact.get(path) ?? this.#byKey.get(keyOf(path));
  }

  values(): IterableIterator<T> {
    return this.#exact.values();
  }
}
