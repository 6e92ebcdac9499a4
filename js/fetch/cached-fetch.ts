import { HEAD_BYTES } from '../container/layout.js';
import { sameBytes } from '../io/bytes.js';
import { discard, versionOf } from '../io/http.js';

export type Send = (url: string, init?: RequestInit) => Promise<Response>;

/** Keeps .tpz files in Cache Storage. A file's last record vouches for all of it, so that tells a new version. */
export class PackedCache {
  readonly #used: string[] = [];
  readonly #writes: Promise<unknown>[] = [];

  private constructor(private readonly cache: Cache) {}

  /** Undefined where there is no Cache Storage: in Node, or on an insecure page. */
  static async open(name: string): Promise<PackedCache | undefined> {
    try {
      return new PackedCache(await caches.open(name));
    } catch {
      return undefined;
    }
  }

  /** Without `fill`, it reads the cache but starts no entry. */
  around(send: Send, fill: boolean, onFull: () => void): Send {
    return async (url, init) => {
      if (new Headers(init?.headers).has('range')) return send(url, init);
      this.#used.push(url);
      const kept = await this.cache.match(url);
      const response = kept ? await revalidate(kept, send, url, init) : await send(url, init);
      if (response === kept) return response;
      await this.cache.delete(url);
      if (fill && response.status === 200)
        this.#writes.push(this.cache.put(url, response.clone()).catch(onFull));
      return response;
    };
  }

  async written(): Promise<void> {
    await Promise.all(this.#writes);
  }

  async forget(): Promise<void> {
    await this.written();
    for (const url of this.#used) await this.cache.delete(url);
  }
}

/** `kept` if it is still current, or the network is down; else the server's answer. */
async function revalidate(
  kept: Response,
  send: Send,
  url: string,
  init?: RequestInit,
): Promise<Response> {
  const file = await kept.clone().blob();
  const from = Math.max(0, file.size - HEAD_BYTES);
  const answer = await send(url, {
    ...init,
    cache: 'no-store',
    headers: { range: `bytes=${from}-${file.size}` },
  }).catch(() => undefined);
  init?.signal?.throwIfAborted();
  if (!answer) return kept;
  if (answer.status === 206) {
    const [theirs, ours] = await Promise.all(
      [answer, file.slice(from)].map((part) => part.arrayBuffer().catch(() => new ArrayBuffer(0))),
    );
    if (sameBytes(new Uint8Array(theirs), new Uint8Array(ours))) return kept;
  } else if (answer.status !== 416) {
    const version = versionOf(answer.headers);
    if (answer.status < 500 && !(answer.ok && version && version === versionOf(kept.headers)))
      return answer;
    discard(answer);
    return kept;
  }
  return send(url, { ...init, cache: 'reload' });
}
