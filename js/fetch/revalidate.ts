// Asks a host whether it still has a version, and waits only so long for the answer.
import { hexOf } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { HEAD_BYTES } from '../container/records.js';
import { discard, request, versionOf } from '../io/http.js';
import { unlessSilent } from '../io/patience.js';
import { isBusy, troubleOf } from '../io/trouble.js';
import { type Ending, partOf, type Version } from './store.js';

/** A host that is busy or out of reach has no news. */
export type News = 'unchanged' | 'changed' | 'unknown';

export const PATIENCE_MS = 3000;
// A host that has used that time up gets only a moment for the model's other files.
const [MOMENT_MS, SILENCE_REMEMBERED_MS] = [100, 30_000];

const silentSince = new Map<string, number>();

/** What the host answers, or undefined if it takes too long. */
export function inTime<T>({ host }: URL, answer: Promise<T>): Promise<T | undefined> {
  const isSilent = Date.now() - (silentSince.get(host) ?? 0) < SILENCE_REMEMBERED_MS;
  return new Promise((resolve, reject) => {
    let isLate = false;
    const giveUp = () => {
      isLate = true;
      silentSince.set(host, Date.now());
      resolve(undefined);
    };
    const timer = setTimeout(giveUp, isSilent ? MOMENT_MS : PATIENCE_MS);
    answer.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      if (!isLate) silentSince.delete(host);
    });
  });
}

/** The answer to a request for a part's last bytes, or to one for all of it. */
async function askForEnd(url: URL, { size = 0, end }: Ending, job: JobOptions): Promise<Response> {
  const range = end ? `bytes=${size - HEAD_BYTES}-${size - 1}` : 'bytes=0-0';
  try {
    const answer = await request(url, job, { cache: 'no-store', headers: { range } });
    if (answer.status !== 206 || !answer.headers.has('content-encoding')) return answer;
    discard(answer);
  } catch (error) {
    // Past the end of a file that has shrunk, Apache and nginx answer without CORS headers. To a
    // page, that looks like a network that is down, and so does a range of gzipped bytes.
    if (troubleOf(error) !== 'broken') throw error;
  }
  return request(url, job, { cache: 'no-store' });
}

/** What the host says of one part. `isSame` is undefined where only the headers can tell. */
async function describePart(url: URL, ending: Ending, job: JobOptions) {
  const answer = await askForEnd(partOf(url, ending.part), ending, job);
  const { status, headers } = answer;
  const bytes =
    status === 206 && ending.end && (await unlessSilent(answer.arrayBuffer(), url, job));
  discard(answer);
  return {
    status,
    tag: versionOf(headers),
    isSame: bytes ? hexOf(new Uint8Array(bytes)) === ending.end : undefined,
  };
}

/**
 * Whether the host shows, by their last bytes, that `url` has these very parts. No header can prove
 * that: two files may have the same date, size and tag.
 */
export async function hostHas(url: URL, endings: Ending[], job: JobOptions): Promise<boolean> {
  if (!endings.every(({ end }) => end)) return false;
  const parts = await Promise.all(
    endings.map((ending) => describePart(url, ending, job).catch(() => undefined)),
  );
  return parts.every((part) => part?.isSame);
}

async function newsOfPart(url: URL, ending: Ending, job: JobOptions): Promise<News> {
  try {
    const { status, tag, isSame } = await describePart(url, ending, job);
    if (isBusy(status)) return 'unknown';
    return (isSame ?? (status < 300 && tag && tag === ending.tag)) ? 'unchanged' : 'changed';
  } catch {
    return 'unknown';
  }
}

/** Asks for every part, as a deploy may leave the last ones of a longer version behind. */
export async function newsOf(
  { url, endings }: Pick<Version, 'url' | 'endings'>,
  job: JobOptions,
): Promise<News> {
  const all = await Promise.all(endings.map((ending) => newsOfPart(url, ending, job)));
  return (['changed', 'unknown'] as const).find((news) => all.includes(news)) ?? 'unchanged';
}
