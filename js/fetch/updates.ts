// Gets a changed file as an update to a cached one. A page loads this only if it uses updates.
// The base and its updates become one entry, in one step, so the cache never holds half a state.
import type { JobOptions } from '../base/options.js';
import type { WholeFile } from '../container/index-content.js';
import { openChain } from '../container/open-base.js';
import { HEAD_BYTES, MORE } from '../container/records.js';
import { StreamReader } from '../container/stream-reader.js';
import { discard, request, withSuffix } from '../io/http.js';
import { type Opened, openResponse, toInput } from '../io/input.js';
import { blobSource } from '../io/reader.js';
import { chunksOf } from '../io/streams.js';
import { CHAIN_HEADER, fileOfKey } from './cache-keys.js';
import { revalidate } from './revalidate.js';

// Each one is decoded at every load.
const MOST_UPDATES = 3;
// Each costs a request.
const MOST_BASES_TRIED = 4;

interface Chain {
  sizes: number[];
  whole: WholeFile;
}

const partOf = (url: URL, part: number) => (part === 0 ? url : withSuffix(url, `.${part}`));

const opened = (files: Blob[]): Opened => ({
  source: blobSource(files[files.length - 1]),
  base: files.slice(0, -1),
});

async function chainIn(entry: Response): Promise<{ files: Blob[]; whole: WholeFile }> {
  const { sizes, whole }: Chain = JSON.parse(entry.headers.get(CHAIN_HEADER) ?? '');
  const all = await entry.blob();
  let end = 0;
  const files = sizes.map((size) => {
    end += size;
    return all.slice(end - size, end);
  });
  return { files, whole };
}

export async function openIfCurrent(
  entry: Response,
  url: URL,
  options: JobOptions,
): Promise<Opened | Response | 'changed'> {
  const { files, whole } = await chainIn(entry);
  const news = await revalidate(partOf(url, whole.part), whole, entry.headers, options);
  if (news === 'unchanged' || news === 'unknown') return opened(files);
  if (news === 'changed' || whole.part === 0) return news;
  discard(news);
  return 'changed';
}

/** The parts of a .tpz, joined end to end. */
async function joinParts(partAt: (part: number) => Promise<Blob>): Promise<Blob> {
  for (let [all, part] = [new Blob(), 0]; ; part++) {
    const next = await partAt(part);
    all = new Blob([all, next]);
    const [kind] = new Uint8Array(await next.slice(-HEAD_BYTES).arrayBuffer());
    if (kind !== MORE) return all;
  }
}

async function cachedFiles(cache: Cache, url: URL): Promise<Blob[]> {
  const entry = await cache.match(url);
  if (entry?.headers.has(CHAIN_HEADER)) return (await chainIn(entry)).files;
  return [
    await joinParts(async (part) => (await cache.match(partOf(url, part)))?.blob() ?? new Blob()),
  ];
}

async function download(url: URL, options: JobOptions): Promise<Blob> {
  const { source, expectedSize } = openResponse(await request(url, options), url, options);
  let blob = new Blob();
  try {
    for await (const chunk of chunksOf(source)) {
      blob = new Blob([blob, chunk as Uint8Array<ArrayBuffer>]);
      options.onProgress?.({ done: blob.size, total: expectedSize });
    }
    return blob;
  } finally {
    await source.close?.();
  }
}

/** A new version's URL tends to differ from the old one's only in a hash or a number. */
function likeness(a: string, b: string): number {
  let [front, back] = [0, 0];
  while (front < a.length && a[front] === b[front]) front++;
  while (back < a.length && a.at(-1 - back) === b.at(-1 - back)) back++;
  return front + back;
}

/** Throws where anything is amiss. */
async function updateFrom(
  cache: Cache,
  baseUrl: URL,
  url: URL,
  options: JobOptions,
): Promise<Opened | undefined> {
  const base = await cachedFiles(cache, baseUrl);
  if (base.length > MOST_UPDATES) return undefined;
  const updateUrl = withSuffix(url, `.from-${await (await openChain(base, options))?.id()}`);
  const files = [...base, await joinParts((part) => download(partOf(updateUrl, part), options))];

  // A host may still have an update that leads to a version before this one.
  const whole = (await openChain(files, options))?.whole;
  const news = whole && (await revalidate(partOf(url, whole.part), whole, new Headers(), options));
  if (news instanceof Response) discard(news);
  if (!whole || news !== 'unchanged') return undefined;

  // Damage must show now, while the whole file can still take over.
  const reader = await StreamReader.open(toInput(files[base.length]), {
    ...options,
    base,
    onProgress: undefined,
  });
  for await (const _ of reader.restore());
  const chain: Chain = { sizes: files.map(({ size }) => size), whole };
  const entry = new Response(new Blob(files), {
    headers: { [CHAIN_HEADER]: JSON.stringify(chain) },
  });
  await cache
    .put(url, entry)
    .catch(() =>
      options.onWarning?.({ code: 'NOT_CACHED', message: `${url} could not be cached` }),
    );
  return opened(files);
}

/** Undefined where the whole file must be fetched. */
export async function fetchUpdate(
  cache: Cache,
  url: URL,
  options: JobOptions,
): Promise<Opened | undefined> {
  const candidates = (await cache.keys())
    .map((key) => key.url)
    .filter((key) => key === fileOfKey(key) && key.startsWith(url.origin))
    .reverse()
    .sort((a, b) => likeness(b, url.href) - likeness(a, url.href));
  for (const candidate of candidates.slice(0, MOST_BASES_TRIED)) {
    const updated = await updateFrom(cache, new URL(candidate), url, options).catch(
      () => undefined,
    );
    options.signal?.throwIfAborted();
    if (updated) return updated;
  }
  return undefined;
}
