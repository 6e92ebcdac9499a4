// Keeps .tpz files in Cache Storage.

import { MIB } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { discard, request, versionOf, withSuffix } from '../io/http.js';
import { type Copy, Input, type Opened, openResponse, urlInput } from '../io/input.js';
import { blobSource } from '../io/reader.js';
import { StreamSource } from '../io/stream-source.js';
import { troubleOf } from '../io/trouble.js';
import { CHAIN_HEADER, stretchKey } from './cache-keys.js';
import { endingOf, revalidate } from './revalidate.js';

export interface CacheOptions {
  /** The name of a Cache Storage that keeps the compressed bytes. */
  cache?: string;
  /** With `cache`: gets a changed file as an update to a cached one, where the host has it. */
  updates?: boolean;
}

const GONE = [404, 410];
// A closed tab loses no more of a download than this.
const STRETCH_BYTES = 2 * MIB;

const loadUpdates = () => import('./updates.js');

export class PackedCache {
  readonly #used: URL[] = [];
  readonly #writes: Promise<unknown>[] = [];

  /** Without `onFull`, it reads the cache by position, and starts no entry. */
  private constructor(
    readonly cache: Cache,
    private readonly takesUpdates?: boolean,
    private readonly onFull?: () => void,
  ) {}

  /** Undefined where there is no Cache Storage: in Node, or on an insecure page. */
  static async open(
    { cache, updates }: CacheOptions,
    onFull?: () => void,
  ): Promise<PackedCache | undefined> {
    try {
      return cache === undefined
        ? undefined
        : new PackedCache(await caches.open(cache), updates, onFull);
    } catch {
      return undefined;
    }
  }

  inputAt(url: URL, isLaterPart = false): Input {
    const network = urlInput(url, isLaterPart);
    const open: Input['open'] = async (options) => {
      this.#used.push(url);
      const found = await this.#find(url, options);
      if (found && found !== 'changed' && !(found instanceof Response)) return found;
      if (found instanceof Response && GONE.includes(found.status)) await this.cache.delete(url);
      const mayUpdate =
        this.takesUpdates && this.onFull && !isLaterPart && !(found instanceof Response);
      const updated =
        mayUpdate &&
        (await (await loadUpdates().catch(() => undefined))?.fetchUpdate(this.cache, url, options));
      if (updated) return updated;
      const answer =
        found instanceof Response ? found : this.onFull && (await this.#unfinished(url, options));
      const opened = answer
        ? openResponse(answer, url, options)
        : await network.open({ ...options, reload: found === 'changed' });
      return { ...opened, startCopy: this.onFull && (() => this.#copyTo(url, opened.headers)) };
    };
    return new Input(open, { withSuffix: (suffix) => this.inputAt(withSuffix(url, suffix), true) });
  }

  async written(): Promise<void> {
    await Promise.all(this.#writes);
  }

  /** Damage may lie in the cached copy. A failed download says nothing about it. */
  async forgetIfDamaged(error: unknown): Promise<void> {
    const isDamage =
      error instanceof TensorpressError && /CORRUPT|TRUNCATED|INVALID/.test(error.code);
    if (!isDamage || troubleOf(error) === 'page') return;
    await this.written();
    for (const url of this.#used) {
      await this.cache.delete(url);
      await this.#takeStretches(url, true);
    }
  }

  /** The cached file, unless the server has another. A server that is busy or out of reach has no news. */
  async #find(url: URL, options: JobOptions): Promise<Opened | Response | 'changed' | undefined> {
    const kept = await this.cache.match(url);
    if (!kept) return undefined;
    if (kept.headers.has(CHAIN_HEADER))
      return (await loadUpdates()).openIfCurrent(kept, url, options);
    const file = await kept.clone().blob();
    const news = await revalidate(url, await endingOf(file), kept.headers, options);
    if (news !== 'unchanged' && news !== 'unknown') return news;
    return { source: this.onFull ? new StreamSource(kept, options.signal) : blobSource(file) };
  }

  async #takeStretches(url: URL, removes = false): Promise<{ start: Blob; headers?: Headers }> {
    let [start, headers] = [new Blob(), undefined as Headers | undefined];
    for (;;) {
      const key = stretchKey(url, start.size);
      const stretch = await this.cache.match(key);
      if (!stretch) return { start, headers };
      headers ??= stretch.headers;
      start = new Blob([start, await stretch.blob()]);
      if (removes) await this.cache.delete(key);
    }
  }

  /** What an earlier page got of this very version. It ends early, and the download goes on from there. */
  async #unfinished(url: URL, options: JobOptions): Promise<Response | undefined> {
    const { start, headers } = await this.#takeStretches(url);
    if (!headers) return undefined;
    const answer = await request(url, options, { method: 'HEAD', cache: 'no-store' });
    discard(answer);
    if (answer.ok && versionOf(headers) === versionOf(answer.headers))
      return new Response(start, { headers });
    await this.#takeStretches(url, true);
    return undefined;
  }

  /** An entry that is there stays until the new one is whole. */
  #copyTo(url: URL, headers = new Headers()): Copy {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const writer = writable.getWriter();
    let isAbandoned = false;
    let [stretch, start, end] = [[] as Uint8Array<ArrayBuffer>[], 0, 0];
    let saved: Promise<unknown> = Promise.resolve();
    const put = this.cache
      .put(url, new Response(readable, { headers }))
      .then(() => saved)
      .then(() => this.#takeStretches(url, true));
    this.#writes.push(put.catch(() => isAbandoned || this.onFull?.()));
    // A failure shows in `put`.
    return {
      write: (bytes) => {
        const copy = bytes.slice();
        writer.write(copy).catch(() => {});
        // Without a version, a later page could not tell whether the file is still the same.
        if (!versionOf(headers)) return;
        stretch.push(copy);
        end += copy.length;
        if (end - start < STRETCH_BYTES) return;
        saved = Promise.allSettled([
          saved,
          this.cache.put(stretchKey(url, start), new Response(new Blob(stretch), { headers })),
        ]);
        this.#writes.push(saved);
        [stretch, start] = [[], end];
      },
      finish: () => void writer.close().catch(() => {}),
      abandon() {
        isAbandoned = true;
        writer.abort().catch(() => {});
      },
    };
  }
}
