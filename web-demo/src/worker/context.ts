import type { Files } from 'tensorpress';

export interface Context {
  signal: AbortSignal;
  onProgress(progress: { done: number; total?: number }): void;
}

/** Blobs cross to the worker and back without a copy. */
export type Model = Files<Blob>;

export const sizeOf = (model: Model) =>
  Object.values(model).reduce((total, { size }) => total + size, 0);

export async function mapFiles<A, B>(
  files: Files<A>,
  change: (value: A) => B | Promise<B>,
): Promise<Files<B>> {
  const entries: [string, B][] = [];
  for (const [path, value] of Object.entries(files)) entries.push([path, await change(value)]);
  return Object.fromEntries(entries);
}

/** Lets a cancel message in. */
export async function checkpoint({ signal }: Context): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve));
  signal.throwIfAborted();
}

export const withSuffix = <T>(files: Files<T>): Files<T> =>
  Object.fromEntries(Object.entries(files).map(([path, file]) => [`${path}.tpz`, file]));

const PACKED = /\.tpz(\.from-[\da-f]+)?(\.\d+)?$/i;

/** A folder may hold an earlier result beside the model. */
export const withoutPacked = (files: Model): Model =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !PACKED.test(path)));
