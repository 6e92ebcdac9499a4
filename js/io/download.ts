import { concat, EMPTY, sameBytes } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { bodyReaderOf, type ChunkReader } from './chunk-reader.js';
import {
  checkStatus,
  contentRangeOf,
  discard,
  lengthOf,
  requestPatiently,
  versionOf,
} from './http.js';
import { Patience, unlessSilent } from './patience.js';
import { changedError, networkError, troubleOf } from './trouble.js';

// If-Range would need a preflight, so a resume asks for this many known bytes again.
const OVERLAP = 64;

/** The body of a response. Where the connection breaks or goes silent, a new one takes over. */
export class Download implements ChunkReader {
  readonly ownsChunks: boolean | undefined;
  readonly #job: JobOptions;
  readonly #patience: Patience;
  readonly #closed = new AbortController();
  readonly #version: string | null;
  readonly #expectedSize: number | undefined;
  /** The file's size, where the headers can be trusted with it. */
  readonly #certainSize: number | undefined;
  #body: ChunkReader;
  /** Positions in the file: of the next byte to give out, and of the next byte of `#body`. */
  #position: number;
  #bodyPosition: number;
  /** The last bytes that were given out. */
  #recent: Uint8Array = EMPTY;
  #connections = 0;
  #isRanged = false;
  #unread: Uint8Array | undefined;

  /** `range` is the stretch of the file that `response` holds. */
  constructor(
    private readonly url: URL,
    response: Response,
    options: JobOptions,
    private readonly range = { start: 0, end: Infinity },
  ) {
    this.#job = { ...options, signal: this.#closed.signal };
    this.#patience = new Patience(this.#job);
    this.#version = versionOf(response.headers);
    this.#expectedSize = response.status === 200 ? lengthOf(response) : undefined;
    // Another origin may hide that it gzips.
    this.#certainSize = response.type === 'cors' ? undefined : this.#expectedSize;
    this.#body = bodyReaderOf(response);
    this.ownsChunks = this.#body.ownsChunks;
    this.#position = this.#bodyPosition = range.start;
  }

  async read(): Promise<{ value?: Uint8Array }> {
    const unread = this.#unread;
    this.#unread = undefined;
    if (unread) return { value: unread };
    for (;;) {
      try {
        return { value: await this.#nextChunk() };
      } catch (error) {
        const trouble = troubleOf(error);
        if (trouble !== 'broken' && trouble !== 'silent') throw error;
        if (this.#position === this.#certainSize) return {};
        this.#body.cancel().catch(() => {});
        await this.#patience.after(error as TensorpressError);
        await this.#reconnect();
      }
    }
  }

  /** A body of no stated length can be cut without an error, which only its reader can tell. */
  async findMore(): Promise<boolean> {
    if (this.#position === this.#expectedSize) return false;
    await this.#reconnect();
    this.#unread = (await this.read()).value;
    return this.#unread !== undefined;
  }

  cancel(): Promise<void> {
    this.#closed.abort(new TensorpressError('IO', `the download of ${this.url} was closed`));
    return this.#body.cancel();
  }

  async #nextChunk(): Promise<Uint8Array | undefined> {
    while (this.#position < this.range.end) {
      const { value } = await unlessSilent(
        this.#body.read().catch((cause) => Promise.reject(this.#broken(cause))),
        this.url,
        this.#job,
      );
      if (!value && this.#bodyPosition < this.#position) throw this.#broken();
      if (!value) return undefined;
      const fresh = this.#withoutKnown(value).subarray(0, this.range.end - this.#position);
      if (fresh.length === 0) continue;
      this.#position += fresh.length;
      this.#recent = concat([this.#recent, fresh.subarray(-OVERLAP)]).subarray(-OVERLAP);
      this.#connections = 0;
      this.#patience.progressed();
      return fresh;
    }
    return undefined;
  }

  #broken(cause?: unknown): TensorpressError {
    return networkError('broken', `${this.url} broke off after ${this.#position} bytes`, cause);
  }

  /** Drops what was given out already, and checks that the last of it is as it was. */
  #withoutKnown(chunk: Uint8Array): Uint8Array {
    const start = this.#bodyPosition;
    this.#bodyPosition += chunk.length;
    const known = chunk.subarray(0, this.#position - start);
    const recentStart = this.#position - this.#recent.length;
    const again = known.subarray(Math.max(0, recentStart - start));
    const before = this.#recent
      .subarray(Math.max(0, start - recentStart))
      .subarray(0, again.length);
    // A range may be one of gzipped bytes, so only the whole file can show a change.
    if (!sameBytes(again, before)) throw this.#isRanged ? this.#broken() : changedError(this.url);
    return chunk.subarray(known.length);
  }

  async #reconnect(): Promise<void> {
    const { url, range } = this;
    const from = this.#position - this.#recent.length;
    const last = range.end < Infinity ? range.end - 1 : '';
    // A browser reports a gzipped range as it does a network that is down, so ranges take turns
    // with requests for the whole file.
    const nextInit = (): RequestInit =>
      ++this.#connections % 3 === 0 ? {} : { headers: { range: `bytes=${from}-${last}` } };
    for (;;) {
      const response = await requestPatiently(url, this.#job, nextInit, this.#patience);
      const { start = from, total } = contentRangeOf(response) ?? {};
      this.#isRanged = response.status === 206;
      const isGzipped = response.headers.has('content-encoding');
      if (response.status === 416 || (this.#isRanged && (isGzipped || start !== from))) {
        discard(response);
        await this.#patience.after(this.#broken());
        continue;
      }
      checkStatus(response, url);
      const size = this.#isRanged ? total : lengthOf(response);
      if (differ(this.#version, versionOf(response.headers)) || differ(this.#certainSize, size)) {
        discard(response);
        throw changedError(url);
      }
      this.#body = bodyReaderOf(response);
      this.#bodyPosition = this.#isRanged ? from : 0;
      return;
    }
  }
}

/** False where either is not known. */
const differ = <T>(then: T, now: T) => Boolean(then && now && then !== now);
