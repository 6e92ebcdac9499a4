import { corrupt, TensorpressError, truncated } from '../errors.js';
import { EMPTY, sameBytes } from '../io/bytes.js';
import { checkStatus, discard, request, versionOf } from '../io/http.js';
import type { Opened } from '../io/input.js';
import { abortable } from '../io/platform.js';
import type { ByteSource } from '../io/reader.js';
import { StreamSource } from '../io/stream-source.js';
import type { JobOptions } from '../options.js';

const RESUMES = 4;
const FIRST_PAUSE_MS = 50;
const OVERLAP = 24;

/** Reads one file front to back. A download that breaks off is taken up where it was. */
export class PartReader {
  position = 0;
  /** Replaced when a download resumes. */
  source: ByteSource;
  #recent: Uint8Array = EMPTY;
  #closed = false;
  #tryRanges = true;

  constructor(
    readonly opened: Opened,
    readonly options: JobOptions,
  ) {
    this.source = opened.source;
  }

  /** Up to `length` bytes, left unread. */
  peek(length: number): Promise<Uint8Array> {
    return this.#read(length, false);
  }

  async take(length: number): Promise<Uint8Array> {
    const bytes = await this.#read(length, true);
    this.position += length;
    this.#recent = bytes.slice(-OVERLAP);
    this.source.discardBefore?.(this.position);
    return bytes;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.source.close?.();
  }

  async #read(length: number, whole: boolean): Promise<Uint8Array> {
    const { remote, expectedSize } = this.opened;
    for (let attempt = 0; ; attempt++) {
      // A browser reports a gzipped range as it does a network that is down.
      if (attempt === RESUMES) this.#tryRanges = false;
      try {
        if (remote && attempt > 0) await this.#resume(remote.url, remote.headers);
        const bytes = await this.source.read(this.position, length);
        if (bytes.length === length || !whole) return bytes;
        throw truncated(`the file is cut off after ${this.position + bytes.length} bytes`);
      } catch (error) {
        const code = error instanceof TensorpressError && error.code;
        const broke = code === 'IO' || (code === 'TRUNCATED' && this.source.size !== expectedSize);
        if (!remote || !broke || this.#closed || attempt === RESUMES) throw error;
        await abortable(
          new Promise((wake) => setTimeout(wake, FIRST_PAUSE_MS << attempt)),
          this.options.signal,
        );
      }
    }
  }

  // No If-Range, which would need a preflight: the validators and a few known bytes tell instead.
  async #resume(url: URL, before: Headers): Promise<void> {
    await this.source.close?.();
    const from = this.position - this.#recent.length;
    const headers: HeadersInit = this.#tryRanges ? { range: `bytes=${from}-` } : {};
    const response = await request(url, this.options, { headers });
    const changed = corrupt(`${url} changed during the download`);
    const [then, now] = [before, response.headers].map(versionOf);
    const ranged = response.status === 206;
    // A range of gzipped bytes is of no use, so one failed range is the last.
    this.#tryRanges = !ranged && response.status !== 416;
    checkStatus(response, url);
    if (then && now && then !== now) {
      discard(response);
      throw changed;
    }
    this.source = new StreamSource(response, this.options.signal, ranged ? from : 0);
    this.source.discardBefore?.(from);
    if (!sameBytes(await this.source.read(from, this.#recent.length), this.#recent)) {
      throw ranged || this.source.size !== undefined
        ? new TensorpressError('IO', `resuming ${url} failed`)
        : changed;
    }
    this.#tryRanges = true;
  }
}
