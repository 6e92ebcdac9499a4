import { bytesOf, isArrayBuffer, tagOf } from '../base/bytes.js';
import { invalid } from '../base/errors.js';
import type { JobOptions, Source } from '../base/options.js';
import { type ChunkReader, iteratorReaderOf, readerOf } from './chunk-reader.js';
import { Download } from './download.js';
import { absoluteUrl, checkStatus, lengthOf, requestPatiently, withSuffix } from './http.js';
import { Patience } from './patience.js';
import { type ByteSource, blobSource, memorySource } from './reader.js';
import { StreamSource } from './stream-source.js';

export interface Opened {
  source: ByteSource;
  /** For progress only: a server may be wrong about it. */
  expectedSize?: number;
  /** Both are set for a download. */
  url?: URL;
  headers?: Headers;
  /** Set where it is a cached update: the files that it stands on. */
  base?: Blob[];
  /** For a cache: gets the bytes in order. */
  onBytes?(bytes: Uint8Array): void;
  /** For a cache, on the first part: every frame of every part has been decoded and checked. */
  onVerified?(): Promise<void>;
  /** Or: it could not be read. Returns the error to throw. */
  onFailure?(error: unknown): Promise<unknown>;
}

export interface Place {
  /** Set where the bytes can be read by range from this address. */
  url?: URL;
  /** Set where the server has answered before, so that it is worth waiting for. */
  isServerKnown?: boolean;
  /** Set where the input can't be opened again. */
  isSpentOnce?: boolean;
  /** The file's name, without its folder. */
  name?: string;
  /** The input whose name is this one's plus `suffix`. */
  withSuffix?(suffix: string): Input | undefined;
  /** The input at `path`, relative to this one's folder. */
  beside?(path: string): Input | undefined;
}

/** A source that may know what lies beside it. `tensorpress/node` makes these for paths. */
export class Input {
  constructor(
    /** `reload` goes past the browser's HTTP cache. */
    readonly open: (options: JobOptions & { reload?: boolean }) => Promise<Opened>,
    readonly place: Place = {},
  ) {}
}

export function openResponse(
  response: Response,
  url: URL | undefined,
  options: JobOptions,
): Opened {
  checkStatus(response, url ?? '');
  const canResume = url && response.status === 200;
  return {
    source: new StreamSource(
      canResume ? new Download(url, response, options) : response,
      options.signal,
    ),
    expectedSize: lengthOf(response),
    url,
    headers: response.headers,
  };
}

export function urlInput(url: URL, isServerKnown = false): Input {
  let wasOpened = false;
  const open: Input['open'] = async (options) => {
    // A second time means that the file has changed.
    const init: RequestInit = wasOpened || options.reload ? { cache: 'reload' } : {};
    const patience = wasOpened || isServerKnown ? new Patience(options) : undefined;
    const response = await requestPatiently(url, options, () => init, patience);
    wasOpened = true;
    return openResponse(response, url, options);
  };
  return new Input(open, {
    url,
    isServerKnown,
    name: url.pathname.split('/').at(-1),
    withSuffix: (suffix) => urlInput(withSuffix(url, suffix), true),
    beside: (path) =>
      urlInput(new URL(path.split('/').map(encodeURIComponent).join('/') + url.search, url), true),
  });
}

function responseInput(response: Response): Input {
  if (!response.url)
    return new Input(async (job) => openResponse(response, undefined, job), { isSpentOnce: true });
  const url = new URL(response.url);
  const again = urlInput(url, true);
  let wasOpened = false;
  const open: Input['open'] = async (options) => {
    if (wasOpened) return again.open({ ...options, reload: true });
    wasOpened = true;
    return openResponse(response, url, options);
  };
  // A redirect's target says nothing about what lies beside the file that was asked for.
  return new Input(open, response.redirected ? {} : { ...again.place, url: undefined });
}

export const sourceInput = (source: ByteSource) => new Input(async () => ({ source }));

const streamInput = (start: () => ChunkReader) =>
  new Input(async ({ signal }) => ({ source: new StreamSource(start(), signal) }), {
    isSpentOnce: true,
  });

/** Undefined for what is not a single source. */
export function asInput(value: unknown): Input | undefined {
  if (value instanceof Input) return value;
  if (ArrayBuffer.isView(value) || isArrayBuffer(value))
    return sourceInput(memorySource(bytesOf(value)));
  switch (tagOf(value)) {
    case 'String':
    case 'URL':
      return urlInput(absoluteUrl(String(value)));
    case 'Blob':
    case 'File':
      return sourceInput(blobSource(value as Blob));
    case 'Response':
      return responseInput(value as Response);
    case 'ReadableStream':
      return streamInput(() => readerOf(value as ReadableStream));
    default:
      if (!(Symbol.asyncIterator in Object(value))) return undefined;
      return streamInput(() => iteratorReaderOf(value as AsyncIterable<Uint8Array>));
  }
}

export function toInput(value: Source | Input): Input {
  const input = asInput(value);
  if (input) return input;
  throw invalid(`input must be bytes, a Blob, a Response, a stream or a URL, not ${tagOf(value)}`);
}

/** Whatever takes a source also takes an input, though the public types do not say so. */
export const asSource = (input: Input) => input as unknown as Source;
