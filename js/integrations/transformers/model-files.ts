// A model's files, from the cache or the host. Each is looked up once, however often it is asked for.
import { sum } from '../../base/bytes.js';
import { TensorpressError } from '../../base/errors.js';
import { answer, formsOf } from '../../fetch/answer.js';
import { noteKey } from '../../fetch/cache-keys.js';
import { type Cached, CachedFile, mayBeAbsent } from '../../fetch/cached-file.js';
import { type FetchOptions, WEIGHT_FILES } from '../../fetch/create-fetch.js';
import { forwarding } from '../../fetch/forwarding.js';
import { inTime } from '../../fetch/revalidate.js';
import { Store } from '../../fetch/store.js';
import { checkStatus } from '../../io/http.js';
import { streamFrom } from '../../io/streams.js';
import { troubleOf } from '../../io/trouble.js';
import { pathAs, VARIANTS, variantOf } from '../../model/variants.js';

// Loading a model asks for most of its files two or three times within this.
const REMEMBERED_MS = 5000;

const OPTIONAL = /\/(\w+_config\.json|chat_template\.\w+)$/;

/** Answers by URL, each for as long as it is pending, and a little longer. */
class Recent<T> {
  readonly #answers = new Map<string, { answer: Promise<T>; until: number }>();

  get({ href }: URL, ask: () => Promise<T>): Promise<T> {
    const known = this.#answers.get(href);
    if (known && Date.now() < known.until) return known.answer;
    const entry = { answer: ask(), until: Infinity };
    this.#answers.set(href, entry);
    entry.answer.then(
      () => Object.assign(entry, { until: Date.now() + REMEMBERED_MS }),
      () => this.#answers.delete(href),
    );
    return entry.answer;
  }

  forget({ href }: URL): void {
    this.#answers.delete(href);
  }
}

const notFound = () => new Response(null, { status: 404 });
const isAbsent = (error: unknown) => mayBeAbsent(error) && troubleOf(error) !== 'broken';
const isWeights = ({ pathname }: URL) => WEIGHT_FILES.test(pathname);

async function* chunksIn(response: Response): AsyncGenerator<Uint8Array> {
  const reader = checkStatus(response, response.url).body?.getReader();
  try {
    for (let next = await reader?.read(); next?.value; next = await reader?.read())
      yield next.value;
  } finally {
    reader?.cancel().catch(() => {});
  }
}

export class ModelFiles {
  readonly store: Promise<Store | undefined>;
  readonly #lookUps = new Recent<Cached | undefined>();
  readonly #smallFiles = new Recent<Cached | undefined>();
  readonly #probes = new Recent<Response>();
  /** What the cache is about to get from the host, and so need not ask about. */
  readonly #justFetched = new Set<string>();
  readonly #progress = new Map<string, { done: number; total?: number }>();
  /** Where one small file is a .tpz, so are the others. */
  #areSmallFilesPacked = false;

  /** Of the latest request. transformers.js asks its cache first, and gives that no headers. */
  #asked: RequestInit | undefined;
  /** Set once the host has turned down a request that had none. */
  #needsHeaders = false;

  constructor(private readonly options: FetchOptions) {
    this.store = Store.open(options);
  }

  readonly #send: typeof fetch = async (url, init) => {
    const asked = this.#asked;
    const response = await forwarding(this.options.fetch ?? fetch, asked ?? {})(url, init);
    this.#needsHeaders ||= !asked && (response.status === 401 || response.status === 403);
    return response;
  };

  /** Its body is made only when it is read, as most callers only want to know that it is there. */
  async cached(url: URL): Promise<Response | undefined> {
    const isFresh = this.#justFetched.delete(url.href);
    const file = await this.#fileAt(url, isFresh ? { revalidate: 'never' } : {});
    const hadHeaders = this.#asked !== undefined;
    const cached = await this.#lookUps.get(url, () => file.lookUp());
    // Declining makes transformers.js fetch the file, and so bring its headers.
    if (!cached || (cached.isStale && this.#needsHeaders && !hadHeaders)) {
      this.#lookUps.forget(url);
      return undefined;
    }
    const respond = (method: string) => answer(new Request(url, { method }), file, cached);
    // A new version's length is not known yet. From 0, the caller's buffer grows to fit one chunk.
    const { headers } = cached.isStale
      ? { headers: { 'content-length': '0' } }
      : await respond('HEAD');
    const forget = () => this.#lookUps.forget(url);
    async function* chunks() {
      if (!cached?.isStale) return yield* chunksIn(await respond('GET'));
      const response = await respond('GET').finally(forget);
      yield new Uint8Array(await checkStatus(response, url).arrayBuffer());
    }
    return new Response(streamFrom(chunks, undefined, undefined, 0), { headers });
  }

  /** For a file that `cached` has declined. A probe gets no body. */
  async fetch(url: URL, init: RequestInit = {}): Promise<Response> {
    this.#asked = init;
    const declined = this.#needsHeaders && (await this.cached(url));
    if (declined) return declined;
    // Version 4 asks for one byte, to learn whether a file exists and how large it is.
    const isProbe = new Headers(init.headers).has('range');
    const file = await this.#fileAt(url);
    if (isWeights(url) && isProbe) return this.#probe(url);
    const cached = isWeights(url) ? undefined : await this.#smallFile(url, file);
    if (!cached && !isWeights(url)) return notFound();
    this.#lookUps.forget(url);
    const response = await answer(
      new Request(url, { method: isProbe ? 'HEAD' : 'GET' }),
      file,
      cached,
    ).catch((error) => (isAbsent(error) ? notFound() : Promise.reject(error)));
    if (response.status === 404 || response.status === 403) await this.#explainAbsence(url);
    this.#justFetched.add(url.href);
    return response;
  }

  async remove(url: URL): Promise<boolean> {
    for (const recent of [this.#lookUps, this.#smallFiles]) recent.forget(url);
    return (await this.#fileAt(url)).remove();
  }

  async #fileAt(url: URL, more?: FetchOptions): Promise<CachedFile> {
    const { fallback, onProgress } = this.options;
    const forms = formsOf(url, fallback !== false || !isWeights(url));
    if (!isWeights(url) && !this.#areSmallFilesPacked) forms.reverse();
    const report = (progress: { done: number; total?: number }) => this.#report(url, progress);
    return new CachedFile(forms, await this.store, {
      ...this.options,
      fetch: this.#send,
      onProgress: onProgress && isWeights(url) ? report : undefined,
      updates: this.options.updates && isWeights(url),
      ...more,
    });
  }

  /** One count for all the weights that are under way, in the bytes that travel. */
  #report({ href }: URL, progress: { done: number; total?: number }): void {
    const all = [...this.#progress.set(href, progress).values()];
    const total = sum(all, (one) => one.total ?? Number.NaN) || undefined;
    this.options.onProgress?.({ done: sum(all, (one) => one.done), total });
  }

  #probe(url: URL): Promise<Response> {
    return this.#probes.get(url, async () => {
      const file = await this.#fileAt(url, { onWarning() {} });
      const { ok, headers } = await answer(
        new Request(url, { method: 'HEAD' }),
        file,
        undefined,
      ).catch((error) => (mayBeAbsent(error) ? notFound() : Promise.reject(error)));
      // A single-page host answers for every path.
      const exists = ok && !headers.get('content-type')?.startsWith('text/html');
      return exists ? new Response(null, { headers }) : notFound();
    });
  }

  /** Many are optional. That the host lacks one is cached too, or a silent host would hold the page up. */
  #smallFile(url: URL, file: CachedFile): Promise<Cached | undefined> {
    return this.#smallFiles.get(url, async () => {
      const store = await this.store;
      const [cache, note] = [store?.cache, noteKey(store?.keyOf(url) ?? '', 'absent')];
      const download = async () => {
        try {
          const version = await file.download();
          this.#areSmallFilesPacked = version.isPacked;
          return { version };
        } catch (error) {
          if (!mayBeAbsent(error)) throw error;
          if (isAbsent(error) && OPTIONAL.test(url.pathname))
            await cache?.put(note, new Response()).catch(() => {});
          return undefined;
        }
      };
      if (!(await cache?.match(note))) return download();
      const { revalidate = 'first' } = this.options;
      if (revalidate === 'never') return undefined;
      const found = download().catch(() => undefined);
      return revalidate === 'first' ? inTime(url, found) : undefined;
    });
  }

  /** Throws if the host has a graph in other variants. */
  async #explainAbsence(url: URL): Promise<void> {
    if (!url.pathname.endsWith('.onnx')) return;
    const found = await Promise.all(
      VARIANTS.map(async (variant) => {
        const other = new URL(pathAs(url.pathname, variant) + url.search, url);
        return (await this.#probe(other)).ok ? variant : [];
      }),
    );
    const others = found.flat();
    const asked = `there is no ${url} and no .tpz of it, which dtype '${variantOf(url.pathname)}' asks for`;
    const advice = others.length > 0 ? `: the dtypes that exist are ${others.join(', ')}` : '';
    throw new TensorpressError('IO', asked + advice);
  }
}
