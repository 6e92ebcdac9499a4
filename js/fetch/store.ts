// Versions of files in Cache Storage. Each is one entry, so it appears and goes in one step.
import { hexOf } from '../base/bytes.js';
import { HEAD_BYTES, MORE } from '../container/records.js';
import { versionOf, withSuffix } from '../io/http.js';
import { fileOfKey, fromHttp, isFileKey, isNoteKey, keyOf, withoutQuery } from './cache-keys.js';
import type { CacheOptions } from './cache-options.js';

/** One way in which a host may have a file. */
export interface Form {
  url: URL;
  isPacked: boolean;
}

/** What tells whether the host still has a part. */
export interface Ending {
  part: number;
  size?: number;
  /** The last record of a .tpz, in hexadecimal. It changes with any byte before it. */
  end?: string;
  /** From the headers, for a plain file or a host without ranges. */
  tag?: string | null;
}

export interface Version extends Form {
  /** The file with its parts joined, and then the updates since. */
  files: Blob[];
  endings: Ending[];
  /** Set for parts that an earlier release kept one by one, and that may not belong together. */
  isUnverified?: boolean;
}

/** Earlier releases wrote it only for updates, with `whole` in place of `endings`. */
const LAYOUT_HEADER = 'tensorpress-chain';

export const partOf = (url: URL, part: number) => (part === 0 ? url : withSuffix(url, `.${part}`));

export async function endingOf(part: number, file: Blob, headers?: Headers): Promise<Ending> {
  const end = hexOf(new Uint8Array(await file.slice(-HEAD_BYTES).arrayBuffer()));
  return { part, size: file.size, end, tag: headers && versionOf(headers) };
}

export const goesOn = ({ end = '' }: Ending) => Number.parseInt(end.slice(0, 2), 16) === MORE;

export class Store {
  private constructor(
    readonly cache: Cache,
    private readonly cacheKey: CacheOptions['cacheKey'],
  ) {}

  /** Undefined where there is no Cache Storage: in Node, or on an insecure page. */
  static async open({ cache, cacheKey }: CacheOptions): Promise<Store | undefined> {
    try {
      return cache === undefined ? undefined : new Store(await caches.open(cache), cacheKey);
    } catch {
      return undefined;
    }
  }

  keyOf(url: URL): string {
    return keyOf(url, this.cacheKey);
  }

  async keys(): Promise<string[]> {
    return (await this.cache.keys()).map(({ url }) => url);
  }

  /** The keys of the files whose URLs differ from `url` at most in the query, the newest first. */
  async keysWithPathOf(url: URL): Promise<string[]> {
    const path = withoutQuery(keyOf(url));
    return (await this.keys())
      .filter((key) => isFileKey(key) && withoutQuery(key) === path)
      .reverse();
  }

  async find(form: Form): Promise<Version | undefined> {
    for (const key of await this.#keysOf(form.url)) {
      const version = await this.read(key, form);
      if (version) return version;
    }
    return undefined;
  }

  /** A file's key, and those under which it was stored before the page had its `cacheKey`. */
  async #keysOf(url: URL): Promise<string[]> {
    const own = this.keyOf(url);
    const isSame = (key: string) => this.keyOf(new URL(fromHttp(key))) === own;
    return [own, ...(await this.keysWithPathOf(url)).filter(isSame)];
  }

  /** The entry at `key`, as a version of `form`. Undefined if it has gone, or can't be read. */
  read(key: string, form: Form): Promise<Version | undefined> {
    return this.#read(key, form).catch(() => undefined);
  }

  /** Returns whether there was room. If not, the earlier version is still there. */
  async put({ url, files, endings }: Version): Promise<boolean> {
    const key = this.keyOf(url);
    const layout = JSON.stringify({ sizes: files.map(({ size }) => size), endings });
    await this.removeNotes(url);
    try {
      await this.cache.put(
        key,
        new Response(new Blob(files), { headers: { [LAYOUT_HEADER]: layout } }),
      );
    } catch {
      return false;
    }
    await this.#remove(url, (other) => other !== key);
    return true;
  }

  /** Returns whether there was anything. */
  remove(url: URL): Promise<boolean> {
    return this.#remove(url, () => true);
  }

  removeNotes(url: URL): Promise<boolean> {
    return this.#remove(url, isNoteKey);
  }

  async #remove(url: URL, isDue: (key: string) => boolean): Promise<boolean> {
    const own = await this.#keysOf(url);
    const due = (await this.keys()).filter((key) => own.includes(fileOfKey(key)) && isDue(key));
    for (const key of due) await this.cache.delete(key);
    return due.length > 0;
  }

  async #read(key: string, { url, isPacked }: Form): Promise<Version | undefined> {
    const entry = await this.cache.match(key);
    if (!entry) return undefined;
    const layout = entry.headers.get(LAYOUT_HEADER);
    if (!layout) return { url, isPacked, ...(await this.#readParts(key, isPacked)) };
    const { sizes, whole, endings = [whole] } = JSON.parse(layout);
    // A `cacheKey` may give `x` and `x.tpz` one name.
    if (isPacked !== Boolean(endings[0].end)) return undefined;
    // A tag describes the host's whole file, which was never seen if updates led here.
    if (sizes.length > 1) endings[0].tag = undefined;
    const all = await entry.blob();
    let end = 0;
    const files = sizes.map((size: number) => {
      end += size;
      return all.slice(end - size, end);
    });
    return { url, isPacked, files, endings };
  }

  /** As earlier releases kept a file: each part as it came, in an entry of its own. */
  async #readParts(key: string, isPacked: boolean): Promise<Omit<Version, keyof Form>> {
    const parts: Blob[] = [];
    const endings: Ending[] = [];
    do {
      const entry = await this.cache.match(partOf(new URL(key), parts.length));
      if (!entry) break;
      const file = await entry.blob();
      endings.push(isPacked ? await endingOf(parts.length, file, entry.headers) : { part: 0 });
      parts.push(file);
    } while (goesOn(endings[endings.length - 1]));
    return { files: [new Blob(parts)], endings, isUnverified: goesOn(endings[0]) };
  }
}
