// A download whose bytes are kept, part by part. What a closed tab has got is not fetched again.

import { MIB } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { versionOf } from '../io/http.js';
import { Input, type Opened, openResponse, urlInput } from '../io/input.js';
import { troubleOf } from '../io/trouble.js';
import { noteKey } from './cache-keys.js';
import { newsOf } from './revalidate.js';
import { endingOf, partOf, type Store, type Version } from './store.js';

// A closed tab loses no more of a download than this.
const STRETCH_BYTES = 2 * MIB;

/** Gathers bytes outside the page's own memory. */
export class Tape {
  readonly #stretches: Blob[] = [];
  #waiting: Uint8Array<ArrayBuffer>[] = [];
  #start = 0;
  #end = 0;

  constructor(private readonly onStretch?: (stretch: Blob, start: number) => void) {}

  write(bytes: Uint8Array): void {
    this.#waiting.push(bytes.slice());
    this.#end += bytes.length;
    if (this.#end - this.#start < STRETCH_BYTES) return;
    const stretch = new Blob(this.#waiting);
    this.#stretches.push(stretch);
    this.onStretch?.(stretch, this.#start);
    [this.#waiting, this.#start] = [[], this.#end];
  }

  get blob(): Blob {
    return new Blob([...this.#stretches, ...this.#waiting]);
  }
}

/** A status for a later part says nothing about whether the host has the file. */
const asLackOfPart = (error: TensorpressError) =>
  troubleOf(error) ? new TensorpressError(error.code, error.message) : error;

export class Recording {
  readonly #parts: { tape: Tape; headers?: Headers }[] = [];
  readonly #writes: Promise<unknown>[] = [];
  /** Whether some bytes are those of an earlier visit. */
  isResumed = false;

  constructor(
    private readonly url: URL,
    private readonly store: Store | undefined,
    /** Whether the browser's HTTP cache may hold what the host no longer has. */
    private readonly reload: boolean,
  ) {}

  inputAt(part = 0): Input {
    return new Input((job) => this.#open(part, job), {
      withSuffix: (suffix) => this.inputAt(Number(suffix.slice(1))),
    });
  }

  /** Once all parts have been read. */
  async version(): Promise<Version> {
    await this.settled();
    const blobs = this.#parts.map(({ tape }) => tape.blob);
    const endings = await Promise.all(
      this.#parts.map(({ headers }, part) => endingOf(part, blobs[part], headers)),
    );
    return { url: this.url, isPacked: true, files: [new Blob(blobs)], endings };
  }

  async settled(): Promise<void> {
    await Promise.all(this.#writes);
  }

  async #open(part: number, job: JobOptions): Promise<Opened> {
    const url = partOf(this.url, part);
    const begun = await this.#begunEarlier(part, job);
    const opened = begun
      ? openResponse(begun, url, job)
      : await urlInput(url, part > 0)
          .open({ ...job, reload: this.reload })
          .catch((error) => Promise.reject(part > 0 ? asLackOfPart(error) : error));
    const { headers = new Headers() } = opened;
    const tape = new Tape((stretch, start) => {
      // Without a tag, a later page could not tell whether the file is still the same.
      if (!this.store || !versionOf(headers)) return;
      const entry = new Response(stretch, { headers });
      const key = this.#keyOfStretch(this.store, part, start);
      this.#writes.push(this.store.cache.put(key, entry).catch(() => {}));
    });
    this.#parts[part] = { tape, headers };
    return { ...opened, onBytes: (bytes) => tape.write(bytes) };
  }

  #keyOfStretch(store: Store, part: number, start: number): string {
    return noteKey(partOf(new URL(store.keyOf(this.url)), part).href, `from=${start}`);
  }

  /** What an earlier page got of this very version. It ends early, and the download goes on from there. */
  async #begunEarlier(part: number, job: JobOptions): Promise<Response | undefined> {
    const { url, store } = this;
    const stretchAt = (start: number) => store?.cache.match(this.#keyOfStretch(store, part, start));
    let stretch = await stretchAt(0);
    if (!stretch) return undefined;
    const { headers } = stretch;
    const tag = versionOf(headers);
    if ((await newsOf({ url, endings: [{ part, tag }] }, job)) !== 'unchanged') return undefined;
    let start = new Blob();
    while (stretch && versionOf(stretch.headers) === tag) {
      start = new Blob([start, await stretch.blob()]);
      stretch = await stretchAt(start.size);
    }
    this.isResumed = true;
    return new Response(start, { headers });
  }
}
