// A URL read by position. It sends only what needs no CORS preflight: plain `bytes=a-b` ranges.

import { EMPTY, KIB } from '../base/bytes.js';
import { TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { Download } from './download.js';
import { checkStatus, contentRangeOf, discard, requestPatiently, versionOf } from './http.js';
import { openResponse, urlInput } from './input.js';
import { Patience } from './patience.js';
import { type ByteSource, memorySource, readExpected, readToEnd } from './reader.js';
import { StreamSource } from './stream-source.js';
import { changedError, troubleOf } from './trouble.js';

const FIRST_BYTES = 64 * KIB;

class RangeSource implements ByteSource {
  size = Infinity;
  #first: Uint8Array = EMPTY;
  #version: string | null = null;
  /** The whole file, once the server has turned out to send nothing else. */
  whole: ByteSource | undefined;

  constructor(
    readonly url: URL,
    readonly options: JobOptions,
    private isServerKnown: boolean,
  ) {}

  /** Leaves `size` infinite, or sets `whole`, if ranges are of no use here. */
  async probe(): Promise<void> {
    const { bytes, total } = await this.#get(0, FIRST_BYTES);
    // A browser reports a gzipped range as it does a network that is down, so no probe waits.
    this.isServerKnown = false;
    if (!bytes) return;
    this.#first = bytes;
    if (total === undefined && bytes.length === FIRST_BYTES) {
      // Another origin may hide Content-Range. The range keeps a server from gzipping.
      const head = await requestPatiently(this.url, this.options, () => ({
        method: 'HEAD',
        headers: { range: 'bytes=0-' },
      }));
      const size = head.ok ? Number(head.headers.get('content-length')) : 0;
      if (size >= FIRST_BYTES && (await this.#get(size - 1, 2)).bytes?.length === 1)
        this.size = size;
    } else if (bytes.length === Math.min(total ?? bytes.length, FIRST_BYTES)) {
      if (bytes.length < FIRST_BYTES) this.whole = memorySource(bytes);
      this.size = total ?? bytes.length;
    }
  }

  async read(offset: number, wanted: number): Promise<Uint8Array> {
    const length = Math.min(wanted, this.size - offset);
    if (length <= 0 || offset + length <= this.#first.length)
      return this.#first.subarray(offset, offset + Math.max(0, length));
    const { bytes } = this.whole ? {} : await this.#get(offset, length);
    if (this.whole) return this.whole.read(offset, length);
    if (bytes?.length === length) return bytes;
    throw new TensorpressError(
      'IO',
      `${this.url} did not answer with the range that was asked for`,
    );
  }

  async close(): Promise<void> {
    await this.whole?.close?.();
  }

  async #get(offset: number, length: number): Promise<{ bytes?: Uint8Array; total?: number }> {
    const { url, options } = this;
    const response = await requestPatiently(
      url,
      options,
      () => ({ headers: { range: `bytes=${offset}-${offset + length - 1}` } }),
      this.isServerKnown || this.size < Infinity ? new Patience(options) : undefined,
    );
    const { status, headers } = response;
    const { start = offset, total } = contentRangeOf(response) ?? {};
    const version = versionOf(headers);
    const isOtherSize =
      this.size < Infinity && (status === 416 || (total ?? this.size) !== this.size);
    if (isOtherSize || (response.ok && version && version !== (this.#version ?? version))) {
      discard(response);
      throw changedError(url);
    }
    if (
      status === 416 ||
      (status === 206 && (headers.has('content-encoding') || start !== offset))
    ) {
      discard(response);
      return {};
    }
    checkStatus(response, url);
    this.#version ??= version;
    if (status !== 206) {
      this.whole = openResponse(response, url, options).source;
      return {};
    }
    const download = new Download(url, response, options, { start, end: start + length });
    const body = new StreamSource(download, options.signal);
    const size = total ?? this.size;
    if (size < Infinity) await readExpected(body, 0, Math.min(length, size - start));
    return { bytes: await readToEnd(body), total };
  }
}

export async function openByRange(
  url: URL,
  options: JobOptions,
  isServerKnown = false,
): Promise<ByteSource> {
  const source = new RangeSource(url, options, isServerKnown);
  try {
    await source.probe();
  } catch (error) {
    // A gzipped range can fail in ways that another origin hides. The plain request below will tell.
    if (troubleOf(error) !== 'broken' && troubleOf(error) !== 'changed') throw error;
  }
  if (source.whole) return source.whole;
  if (source.size < Infinity) return source;
  return (await urlInput(url).open(options)).source;
}
