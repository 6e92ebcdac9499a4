import type { JobOptions } from '../base/options.js';
import { type Input, sourceInput } from '../io/input.js';
import { blobSource } from '../io/reader.js';
import type { CacheOptions } from './cache-options.js';
import { CachedFile } from './cached-file.js';
import { Store } from './store.js';

/** The same input, from the cache where `options` name one. A .tpz is kept while it is read, and a plain file before. */
export async function throughCache(
  input: Input,
  options: JobOptions & CacheOptions,
  isPacked = true,
): Promise<Input> {
  if (options.cache === undefined) return input;
  const { url } = input.place;
  const store = url && (await Store.open(options));
  if (!url || !store) {
    const message = `${url ?? 'what is no URL'} could not be cached`;
    options.onWarning?.({ code: 'NOT_CACHED', message });
    return input;
  }
  const file = new CachedFile([{ url, isPacked }], store, options);
  const version = await file.current(await file.lookUp());
  if (isPacked) return file.packedInput(url, version);
  return sourceInput(blobSource((version ?? (await file.download())).files[0]));
}
