// Gets a changed file as an update to a cached one. A page loads this only if it uses updates.
import type { JobOptions } from '../base/options.js';
import { openChain } from '../container/open-base.js';
import { request, withSuffix } from '../io/http.js';
import { openResponse } from '../io/input.js';
import { chunksOf } from '../io/streams.js';
import { isFileKey } from './cache-keys.js';
import { Tape } from './recording.js';
import { hostHas } from './revalidate.js';
import { endingOf, goesOn, partOf, type Store, type Version } from './store.js';
import { verifyVersion } from './stored-version.js';

// Each one is decoded at every load.
const MOST_UPDATES = 3;
// Each costs a request.
const MOST_BASES_TRIED = 4;

/** With its parts joined. */
async function download(url: URL, job: JobOptions): Promise<Blob> {
  const tape = new Tape();
  let done = 0;
  for (let part = 0; part === 0 || goesOn(await endingOf(part, tape.blob)); part++) {
    const from = partOf(url, part);
    const { source, expectedSize } = openResponse(await request(from, job), from, job);
    const total = expectedSize && done + expectedSize;
    try {
      for await (const chunk of chunksOf(source)) {
        tape.write(chunk);
        done += chunk.length;
        job.onProgress?.({ done, total });
      }
    } finally {
      await source.close?.();
    }
  }
  return tape.blob;
}

/** A new version's URL tends to differ from the old one's only in a hash or a number. */
function likeness(a: string, b: string): number {
  let [front, back] = [0, 0];
  while (front < a.length && a[front] === b[front]) front++;
  while (back < a.length && a.at(-1 - back) === b.at(-1 - back)) back++;
  return front + back;
}

/** Throws where anything is amiss. */
async function updateFrom(base: Blob[], url: URL, job: JobOptions): Promise<Version | undefined> {
  const id = await (await openChain(base, job))?.id();
  const files = [...base, await download(withSuffix(url, `.from-${id}`), job)];
  const whole = (await openChain(files, job))?.whole;
  // A host may still have an update that leads to a version before this one.
  if (!whole || !(await hostHas(url, [whole], job))) return undefined;
  const version = { url, isPacked: true, files, endings: [whole] };
  await verifyVersion(version, job);
  return version;
}

/** A verified version, or undefined where the whole file must be fetched. */
export async function fetchUpdate(
  store: Store,
  url: URL,
  job: JobOptions,
): Promise<Version | undefined> {
  const own = store.keyOf(url);
  const candidates = (await store.keys())
    .filter((key) => isFileKey(key) && key.startsWith(new URL(own).origin))
    .reverse()
    .sort((a, b) => likeness(b, own) - likeness(a, own));
  for (const key of candidates.slice(0, MOST_BASES_TRIED)) {
    const base = await store.read(key, { url, isPacked: true });
    if (!base || base.files.length > MOST_UPDATES) continue;
    const version = await updateFrom(base.files, url, job).catch(() => undefined);
    job.signal?.throwIfAborted();
    if (version) return version;
  }
  return undefined;
}
