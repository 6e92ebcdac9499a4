import type { Files } from 'tensorpress';

export interface Context {
  signal: AbortSignal;
  onProgress(progress: { done: number; total?: number; stage?: string }): void;
}

/** Blobs cross to the worker and back without a copy. */
export type Model = Files<Blob>;

/** What the user has chosen, dropped or named by its address. */
export interface Picked {
  name: string;
  /** How its files came, which decides the command for them. A `dtype` lies in the model's own folder. */
  origin: 'sample' | 'file' | 'folder' | 'several' | 'dtype';
  files: Model;
  tokenizer?: Blob;
}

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

export const filesWhere = (files: Model, isWanted: (path: string) => boolean): Model =>
  Object.fromEntries(Object.entries(files).filter(([path]) => isWanted(path)));

export const isPackedPath = (path: string) => /\.tpz(\.from-[\da-f]+)?(\.\d+)?$/i.test(path);

/** A folder may hold an earlier result beside the model. */
export const withoutPacked = (files: Model) => filesWhere(files, (path) => !isPackedPath(path));

/** Blobs take any bytes, whatever their type says of the buffer. */
export const blobOf = (chunks: Uint8Array[] = []) => new Blob(chunks as BlobPart[]);

export const bytesIn = async (file: Blob) => new Uint8Array(await file.arrayBuffer());
