// Calibration and a search take minutes, so their results are kept by the content that they come from.

import { MIB, utf8 } from '../base/bytes.js';
import { checksumOf } from '../engine/decoder.js';
import type { SizedSource } from '../io/reader.js';
import { sizeOf } from '../io/reader.js';
import type { ModelFile } from '../model/model-file.js';
import type { Episode } from '../tuning/run/episode.js';
import type { ResultCache } from './types.js';

export const hashOfValue = (value: unknown) =>
  checksumOf(utf8(JSON.stringify(value)), 0n).toString(16);

export async function hashOfFiles(
  files: readonly Pick<ModelFile, 'path' | 'source'>[],
): Promise<string> {
  let hash = 0n;
  for (const { path, source } of files) {
    const size = await sizeOf(source);
    hash = checksumOf(utf8(`${path} ${size}`), hash);
    for (let at = 0; at < size; at += 4 * MIB)
      hash = checksumOf(await source.read(at, 4 * MIB), hash);
  }
  return hash.toString(16);
}

/** Of what the samples come to, whichever files they are made from. */
export const hashOfEpisodes = (episodes: Episode[]) =>
  hashOfValue(
    episodes.map(({ hash, runs }) => [
      hash,
      runs.map(({ graph, links, read }) => [graph, links, read && [...read]]),
    ]),
  );

export async function cached(
  cache: ResultCache | undefined,
  keyOf: () => Promise<string>,
  make: () => Promise<SizedSource>,
): Promise<SizedSource> {
  if (!cache) return make();
  const key = await keyOf();
  const known = await cache.get(key);
  if (known) return known;
  const made = await make();
  await cache.put(key, made);
  return made;
}
