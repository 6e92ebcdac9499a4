// One file, on its host and in the cache.
//
// The rule: a cached version gives way only to a new one that is whole, verified and stored, or to
// a 404 or 410. So `#keep` is the only way in, and gets only what has been read to its end. While
// there is a cached version, nothing of a new one is handed out before that.
import { messageOf, TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { Input, type Opened } from '../io/input.js';
import { abortable } from '../io/platform.js';
import { startOverIfChanged, troubled, troubleOf } from '../io/trouble.js';
import { prepareToDecode } from '../threads/run-in-order.js';
import type { CacheOptions } from './cache-options.js';
import { downloadPlain } from './plain-file.js';
import { Recording } from './recording.js';
import { hostHas, inTime, type News, newsOf, PATIENCE_MS } from './revalidate.js';
import type { Form, Store, Version } from './store.js';
import { openVersion, verify, verifyVersion } from './stored-version.js';

export interface Cached {
  version: Version;
  /** Set where the host has said in time that it has another. */
  isStale?: boolean;
}

const GONE: unknown[] = [404, 410];
// S3 answers 403 for what it lacks, and a single-page host its index page. Many CDNs leave CORS
// headers off a 404, which a page sees as a failure to connect.
const MAY_BE_ABSENT: unknown[] = [...GONE, 403, 'page', 'broken'];

export const mayBeAbsent = (error: unknown) => MAY_BE_ABSENT.includes(troubleOf(error));

export function warn({ onWarning }: JobOptions, code: string, message: string): void {
  if (onWarning) onWarning({ code, message });
  else console.warn(`tensorpress: ${message}`);
}

const isDamage = (error: unknown): error is TensorpressError =>
  error instanceof TensorpressError && /CORRUPT|TRUNCATED/.test(error.code);

// Of the entries that differ from a URL only in their query. Each costs a request.
const MOST_STAND_INS_TRIED = 4;

/** The URLs of the files that this page is renewing for the next visit. */
const renewingForLater = new Set<string>();

export class CachedFile {
  constructor(
    /** In the order in which the host is asked for them. */
    readonly forms: Form[],
    readonly store: Store | undefined,
    readonly job: JobOptions & CacheOptions,
  ) {}

  /** What the cache has, without a word to the host. */
  async stored(): Promise<Version | undefined> {
    for (const form of this.forms) {
      const version = await this.store?.find(form);
      if (!version) continue;
      if (!version.isUnverified) return version;
      try {
        await verifyVersion(version, this.job);
        return await this.#keep(version);
      } catch (error) {
        if (!isDamage(error)) throw error;
        await this.store?.remove(form.url);
      }
    }
    return undefined;
  }

  /** The same, with what the host says of it, as far as `revalidate` waits for that. */
  async lookUp(): Promise<Cached | undefined> {
    const { revalidate = 'first', signal } = this.job;
    const version = await this.stored();
    if (!version) return this.#knownByContent();
    if (version.isPacked) prepareToDecode(version.files[0].size, this.job);
    if (revalidate === 'never') return { version };
    const news = newsOf(version, this.job);
    const timely = revalidate === 'first' && (await abortable(inTime(version.url, news), signal));
    if (timely === 'unchanged') await this.store?.removeNotes(version.url);
    if (!timely) void this.#renewForLater(version, news);
    return { version, isStale: timely === 'changed' };
  }

  /** The version to load. Undefined where there is none, and the file must be downloaded. */
  async current(cached: Cached | undefined): Promise<Version | undefined> {
    if (!cached) return this.#byUpdate(this.job);
    return cached.isStale ? this.#renew(cached.version, this.job) : cached.version;
  }

  /** Downloads, verifies and keeps the first form that the host has. */
  async download(job = this.job, cached?: Version): Promise<Version> {
    const errors: unknown[] = [];
    for (const form of this.forms) {
      try {
        return await this.#keep(await this.#downloadForm(form, job, cached !== undefined), cached);
      } catch (error) {
        if (!mayBeAbsent(error)) throw error;
        errors.push(error);
      }
    }
    throw errors[this.forms.findIndex(({ url }) => url === cached?.url)] ?? errors.at(-1);
  }

  /** The .tpz: `version` if there is one, and else a download that is kept once it has been read. */
  packedInput(url: URL, version: Version | undefined): Input {
    let [atHand, recording] = [version, new Recording(url, this.store, false)];
    const open = async (job: JobOptions): Promise<Opened> => {
      if (!atHand) {
        const opened = await recording.inputAt().open(job);
        const onVerified = async () => void (await this.#keep(await recording.version()));
        return { ...opened, onVerified, onFailure: afterDownload };
      }
      return { ...openVersion(atHand, job), onFailure: afterCache };
    };
    const afterDownload = async (error: unknown) => {
      const failed = recording;
      recording = new Recording(url, this.store, true);
      return this.#afterFailure(failed, url, error);
    };
    const afterCache = async (error: unknown) => {
      if (!isDamage(error)) return error;
      atHand = undefined;
      await this.store?.remove(url);
      return troubled('changed', error);
    };
    return new Input(open, { withSuffix: (part) => recording.inputAt().place.withSuffix?.(part) });
  }

  /** For a plain file that has been read to its end. */
  async keepPlain(version: Version): Promise<void> {
    await this.#keep(version);
  }

  async remove(): Promise<boolean> {
    const removed = await Promise.all(this.forms.map(({ url }) => this.store?.remove(url)));
    return removed.some(Boolean);
  }

  async #keep(version: Version, cached?: Version): Promise<Version> {
    const { store } = this;
    // A host that gives no means to tell sends the same again.
    if (!store || (version.isPacked && sameEndings(version, cached))) return version;
    if (await store.put(version)) {
      for (const { url } of this.forms)
        if (store.keyOf(url) !== store.keyOf(version.url)) await store.remove(url);
    } else warn(this.job, 'NOT_CACHED', `${version.url} could not be cached`);
    return version;
  }

  async #renew(cached: Version, options: JobOptions): Promise<Version | undefined> {
    // A visitor who has a model does not wait long for another. The next visit goes on from there.
    const { stallMs = PATIENCE_MS, retryMs = PATIENCE_MS } = options;
    const job = { ...options, stallMs, retryMs };
    try {
      return (await this.#byUpdate(job)) ?? (await this.download(job, cached));
    } catch (error) {
      job.signal?.throwIfAborted();
      const isGone = GONE.includes(troubleOf(error));
      if (isGone) await this.remove();
      else warn(job, 'OLD_VERSION', `the cached version is used, as ${messageOf(error)}`);
      return isGone ? undefined : cached;
    }
  }

  async #renewForLater(cached: Version, news: Promise<News>): Promise<void> {
    const key = cached.url.href;
    if ((await news) !== 'changed' || renewingForLater.has(key)) return;
    renewingForLater.add(key);
    // Only an abort throws, and no one is waiting.
    await this.#renew(cached, { ...this.job, onProgress: undefined }).catch(() => {});
    renewingForLater.delete(key);
  }

  async #downloadForm({ url, isPacked }: Form, job: JobOptions, reload: boolean): Promise<Version> {
    if (!isPacked) return downloadPlain(url, job, reload);
    return startOverIfChanged(async () => {
      const recording = new Recording(url, this.store, reload);
      try {
        await verify(recording.inputAt(), job);
      } catch (error) {
        throw await this.#afterFailure(recording, url, error);
      }
      return recording.version();
    });
  }

  /** Damage may lie in what an earlier visit left, so the download starts over without that. */
  async #afterFailure(recording: Recording, url: URL, error: unknown): Promise<unknown> {
    await recording.settled();
    if (!isDamage(error)) return error;
    await this.store?.removeNotes(url);
    return recording.isResumed ? troubled('changed', error) : error;
  }

  async #byUpdate(job: JobOptions): Promise<Version | undefined> {
    const form = this.forms.find(({ isPacked }) => isPacked);
    if (!this.job.updates || !this.store || !form) return undefined;
    // A service worker can't import on demand.
    const updates = await import('./updates.js').catch(() => undefined);
    const version = await updates?.fetchUpdate(this.store, form.url, job);
    return version && this.#keep(version);
  }

  /** Another query may be a new signature, or another model. Only the host can tell. */
  async #knownByContent(): Promise<Cached | undefined> {
    const { store, job } = this;
    const form = this.forms.find(({ isPacked }) => isPacked);
    if (!store || !form) return undefined;
    const keys = (await store.keysWithPathOf(form.url)).slice(0, MOST_STAND_INS_TRIED);
    const proven = await Promise.all(
      keys.map(async (key) => {
        const version = await store.read(key, form);
        const isSame = version?.isUnverified
          ? false
          : version && (await hostHas(form.url, version.endings, job));
        return isSame ? { key, version: version as Version } : undefined;
      }),
    );
    const found = proven.find(Boolean);
    if (found && (await store.put(found.version))) await store.cache.delete(found.key);
    return found && { version: found.version };
  }
}

const sameEndings = (a: Version, b: Version | undefined) =>
  JSON.stringify(a.endings) === JSON.stringify(b?.endings);
