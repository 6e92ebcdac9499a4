// Answers a request for `x`: from the cache, from `x.tpz`, or from `x` itself.
import { discard, withSuffix } from '../io/http.js';
import { urlInput } from '../io/input.js';
import { troubleOf } from '../io/trouble.js';
import { type Cached, type CachedFile, mayBeAbsent, warn } from './cached-file.js';
import { fetchPlain } from './plain-file.js';
import { asksForAll, respondFromPacked, respondFromPlain } from './respond.js';
import type { Form } from './store.js';

export function formsOf(url: URL, mayBePlain = true): Form[] {
  const packed = { url: withSuffix(url, '.tpz'), isPacked: true };
  return mayBePlain ? [packed, { url, isPacked: false }] : [packed];
}

/** `cached` is what `file.lookUp` gave. */
export async function answer(
  asked: Request,
  file: CachedFile,
  cached: Cached | undefined,
): Promise<Response> {
  const { job, store, forms } = file;
  const isWhole = asksForAll(asked);
  const version = cached || isWhole ? await file.current(cached) : undefined;
  if (version && !version.isPacked) return respondFromPlain(version.files[0], asked);

  const [packed, plain] = [true, false].map((is) => forms.find(({ isPacked }) => isPacked === is));
  const { url } = packed as Form;
  const input = version || (store && isWhole) ? file.packedInput(url, version) : urlInput(url);
  const fromPacked = () => respondFromPacked({ url, input, version, job }, asked);
  try {
    return await fromPacked();
  } catch (error) {
    if (!plain || !mayBeAbsent(error)) throw error;
    const wasUnreachable = troubleOf(error) === 'broken';
    const range = asked.headers.get('range');
    const response = await fetchPlain(
      plain.url,
      { method: asked.method, headers: range ? { range } : undefined },
      job,
      store && isWhole ? (whole) => file.keepPlain(whole) : undefined,
    ).catch((plainError) =>
      Promise.reject(wasUnreachable && troubleOf(plainError) === 'broken' ? error : plainError),
    );
    // A server that shows its refusals hid none, so the first failure was a passing one.
    const retried = wasUnreachable && !response.ok && (await fromPacked().catch(() => undefined));
    if (retried) discard(response);
    else if (response.ok) warn(job, 'NO_TPZ', `there is no ${url}, so the plain file is fetched`);
    return retried || response;
  }
}
