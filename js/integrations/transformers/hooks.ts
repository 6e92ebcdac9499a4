// What transformers.js 3 and 4 call. `match` answers only for what is really in the cache: the
// registry goes by that, and Firefox gets no progress for a match.
import { asHttp, fromHttp } from '../../fetch/cache-keys.js';
import type { LocalCopies } from './local-copies.js';
import type { ModelFiles } from './model-files.js';

export class Hooks {
  /** A folder in which no file is found. */
  readonly nowhere = asHttp('nowhere:/');
  /** What `match` has just declined, and so will be fetched next. */
  readonly #declined = new Set<string>();
  readonly #fetched = new WeakSet<Response>();
  /** In Node, a download is put into the cache unread, and then asked for again. */
  readonly #parked = new Map<string, Response | string>();

  constructor(
    private readonly root: string,
    private readonly files: ModelFiles,
    private readonly copies?: LocalCopies,
  ) {}

  async match(url: string): Promise<Response | string | undefined> {
    const parked = this.#parked.get(url);
    if (this.#parked.delete(url)) return parked;
    const found = url.startsWith(this.root)
      ? await this.files.cached(this.#addressOf(url))
      : await (await this.#cacheFor(url))?.match(url);
    if (!found) this.#declined.add(url);
    return found;
  }

  /** Version 3 in Node reads nothing itself, and so leaves it to the cache to report the progress. */
  async put(url: string, response: Response, report?: (progress: object) => void): Promise<void> {
    this.#declined.delete(url);
    if (!this.#fetched.has(response)) return (await this.#cacheFor(url))?.put(url, response);
    const copy = await this.copies?.write(this.#addressOf(url), response);
    this.#parked.set(url, copy ?? response);
    const total = Number(response.headers.get('content-length'));
    if (copy) report?.({ progress: 100, loaded: total, total });
  }

  async delete(url: string): Promise<boolean> {
    if (url.startsWith(this.root)) return this.files.remove(this.#addressOf(url));
    return (await (await this.#cacheFor(url))?.delete(url)) ?? false;
  }

  /** Undefined for a request that is none of ours. The global `fetch` also gets the page's own. */
  fetch(url: string, init: RequestInit | undefined, isGlobal: boolean) {
    if (url.startsWith(this.nowhere)) return Promise.resolve(new Response(null, { status: 404 }));
    if (!url.startsWith(this.root) || (isGlobal && !this.#declined.has(url))) return undefined;
    return this.files.fetch(this.#addressOf(url), init).then((response) => {
      // A file that is missing locally is asked for once more, as a remote one.
      if (response.ok) this.#declined.delete(url);
      this.#fetched.add(response);
      return response;
    });
  }

  #addressOf(url: string): URL {
    return new URL(fromHttp(url));
  }

  /** For a file that is no part of a model, such as the runtime's own wasm. */
  async #cacheFor(url: string): Promise<Cache | undefined> {
    const isOther = /^https?:/.test(url) && !url.startsWith(this.root);
    return isOther ? (await this.files.store)?.cache : undefined;
  }
}
