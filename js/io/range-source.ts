// A URL read by position. It sends only what needs no CORS preflight: plain `bytes=a-b` ranges.
import { corrupt, ioError, TensorpressError } from '../errors.js';
import type { JobOptions } from '../options.js';
import { EMPTY, KIB } from './bytes.js';
import { checkStatus, discard, request, versionOf } from './http.js';
import { type ByteSource, memorySource } from './reader.js';
import { StreamSource } from './stream-source.js';

const FIRST_BYTES = 64 * KIB;

async function bytesOfBody(
  response: Response,
  url: URL,
  { signal }: JobOptions,
): Promise<Uint8Array> {
  try {
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    signal?.throwIfAborted();
    throw ioError(`the download of ${url} broke off`, cause);
  }
}

class RangeSource implements ByteSource {
  size = Infinity;
  #first: Uint8Array = EMPTY;
  #version: string | null = null;
  /** The whole file, once the server has turned out to send nothing else. */
  whole: ByteSource | undefined;

  constructor(
    readonly url: URL,
    readonly options: JobOptions,
  ) {}

  /** Leaves `size` infinite, or sets `whole`, if ranges are of no use here. */
  async probe(): Promise<void> {
    const { bytes, total } = await this.#get(0, FIRST_BYTES);
    if (!bytes) return;
    this.#first = bytes;
    if (total === undefined && bytes.length === FIRST_BYTES) {
      // Another origin may hide Content-Range. The range keeps a server from gzipping.
      const head = await request(this.url, this.options, {
        method: 'HEAD',
        headers: { range: 'bytes=0-' },
      });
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
    const response = await request(url, options, {
      headers: { range: `bytes=${offset}-${offset + length - 1}` },
    });
    const { status, headers } = response;
    const [, start, total] = /(\d+)-\d+\/(\d+)/.exec(headers.get('content-range') ?? '') ?? [];
    if (
      status === 416 ||
      (status === 206 && (headers.has('content-encoding') || Number(start ?? offset) !== offset))
    ) {
      discard(response);
      return {};
    }
    checkStatus(response, url);
    const version = versionOf(headers);
    this.#version ??= version;
    if (status === 206 && version !== this.#version) {
      discard(response);
      throw corrupt(`${url} changed while it was read`);
    }
    if (status === 206)
      return {
        bytes: await bytesOfBody(response, url, options),
        total: total ? Number(total) : undefined,
      };
    this.whole = new StreamSource(response, options.signal);
    return {};
  }
}

export async function openByRange(url: URL, options: JobOptions): Promise<ByteSource> {
  const source = new RangeSource(url, options);
  // A gzipped range can fail in ways that another origin hides. The plain request below will tell.
  await source.probe().catch(() => options.signal?.throwIfAborted());
  if (source.whole) return source.whole;
  if (source.size < Infinity) return source;
  return new StreamSource(checkStatus(await request(url, options), url), options.signal);
}
