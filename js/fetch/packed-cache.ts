// Keeps .tpz files in Cache Storage. A file's last record vouches for all of it, so that tells a
// new version.

import { sameBytes } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { HEAD_BYTES } from '../container/records.js';
import { discard, request, versionOf, withSuffix } from '../io/http.js';
import { type Copy, Input, openResponse, urlInput } from '../io/input.js';
import { unlessSilent } from '../io/patience.js';
import { StreamSource } from '../io/stream-source.js';
import { isBusy } from '../io/trouble.js';

const GONE = [404, 410];

export class PackedCache {
  readonly #used: URL[] = [];
  readonly #writes: Promise<unknown>[] = [];

  /** Without `onFull`, it reads the cache but starts no entry. */
  private constructor(
    private readonly cache: Cache,
    private readonly onFull?: () => void,
  ) {}

  /** Undefined where there is no Cache Storage: in Node, or on an insecure page. */
  static async open(name: string, onFull?: () => void): Promise<PackedCache | undefined> {
    try {
      return new PackedCache(await caches.open(name), onFull);
    } catch {
      return undefined;
    }
  }

  inputAt(url: URL, isLaterPart = false): Input {
    const network = urlInput(url, isLaterPart);
    const open: Input['open'] = async (options) => {
      this.#used.push(url);
      const kept = await this.cache.match(url);
      const news = kept && (await revalidate(kept, url, options));
      if (kept && news === 'unchanged') return { source: new StreamSource(kept, options.signal) };
      if (news instanceof Response && GONE.includes(news.status)) await this.cache.delete(url);
      const opened =
        news instanceof Response
          ? openResponse(news, url, options)
          : await network.open({ ...options, reload: news === 'changed' });
      return { ...opened, startCopy: this.onFull && (() => this.#copyTo(url, opened.headers)) };
    };
    return new Input(open, {
      withSuffix: (suffix) => this.inputAt(withSuffix(url, suffix), true),
    });
  }

  async written(): Promise<void> {
    await Promise.all(this.#writes);
  }

  async forget(): Promise<void> {
    await this.written();
    for (const url of this.#used) await this.cache.delete(url);
  }

  /** An entry that is there stays until the new one is whole. */
  #copyTo(url: URL, headers?: Headers): Copy {
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const writer = writable.getWriter();
    let isAbandoned = false;
    const put = this.cache.put(url, new Response(readable, { headers }));
    this.#writes.push(put.catch(() => isAbandoned || this.onFull?.()));
    // A failure shows in `put`.
    return {
      write: (bytes) => void writer.write(bytes.slice()).catch(() => {}),
      finish: () => void writer.close().catch(() => {}),
      abandon() {
        isAbandoned = true;
        writer.abort().catch(() => {});
      },
    };
  }
}

/** A server that is busy or out of reach has no news. A response is one that the caller must see. */
async function revalidate(
  kept: Response,
  url: URL,
  options: JobOptions,
): Promise<'unchanged' | 'changed' | Response> {
  const file = await kept.clone().blob();
  const from = Math.max(0, file.size - HEAD_BYTES);
  try {
    const answer = await request(url, options, {
      cache: 'no-store',
      headers: { range: `bytes=${from}-${file.size}` },
    });
    if (answer.status === 206 && !answer.headers.has('content-encoding')) {
      const theirs = await unlessSilent(answer.arrayBuffer(), url, options);
      const ours = await file.slice(from).arrayBuffer();
      return sameBytes(new Uint8Array(theirs), new Uint8Array(ours)) ? 'unchanged' : 'changed';
    }
    const version = answer.ok && versionOf(answer.headers);
    const isSame = isBusy(answer.status) || (version && version === versionOf(kept.headers));
    if (!isSame && answer.status !== 206 && answer.status !== 416) return answer;
    discard(answer);
    return isSame ? 'unchanged' : 'changed';
  } catch {
    options.signal?.throwIfAborted();
    return 'unchanged';
  }
}
