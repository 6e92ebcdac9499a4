import { invalid } from '../errors.js';
import type { JobOptions, Source } from '../options.js';
import { bytesOf, isArrayBuffer, tagOf } from './bytes.js';
import { absoluteUrl, checkStatus, lengthOf, request, withSuffix } from './http.js';
import { type ByteSource, blobSource, memorySource } from './reader.js';
import { StreamSource } from './stream-source.js';

export interface Opened {
  source: ByteSource;
  /** For progress only: a server may be wrong about it. */
  expectedSize?: number;
  /** Set where the bytes can be asked for again. */
  remote?: { url: URL; headers: Headers };
}

/** A source that may know what lies beside it. `tensorpress/node` makes these for paths. */
export class Input {
  constructor(
    readonly open: (options: JobOptions) => Promise<Opened>,
    readonly place: {
      url?: URL;
      /** The input whose name is this one's plus `suffix`. */
      withSuffix?(suffix: string): Input | undefined;
      /** The input at `path`, relative to this one's folder. */
      beside?(path: string): Input | undefined;
    } = {},
  ) {}
}

function openResponse(
  response: Response,
  url: URL | undefined,
  options: JobOptions,
  begun?: ByteSource,
): Opened {
  checkStatus(response, url ?? response.url);
  return {
    source: begun ?? new StreamSource(response, options.signal),
    expectedSize: lengthOf(response),
    remote: url && { url, headers: response.headers },
  };
}

const placeOf = (url: URL): Input['place'] => ({
  url,
  withSuffix: (suffix) => urlInput(withSuffix(url, suffix)),
  beside: (path) =>
    urlInput(new URL(path.split('/').map(encodeURIComponent).join('/') + url.search, url)),
});

function urlInput(url: URL): Input {
  return new Input(
    async (options) => openResponse(await request(url, options), url, options),
    placeOf(url),
  );
}

/**
 * `url` is the one that was asked for: a redirect's target says nothing about what lies beside it.
 * `begun` is the body, if that is being read already.
 */
export function responseInput(response: Response, url?: URL, begun?: ByteSource): Input {
  const { url: _fetchedAgain, ...place } = url ? placeOf(url) : {};
  return new Input(async (options) => openResponse(response, url, options, begun), place);
}

const sourceInput = (source: ByteSource) => new Input(async () => ({ source }));

/** Undefined for what is not a single source. */
export function asInput(value: unknown): Input | undefined {
  if (value instanceof Input) return value;
  if (ArrayBuffer.isView(value)) return sourceInput(memorySource(bytesOf(value)));
  if (isArrayBuffer(value)) return sourceInput(memorySource(new Uint8Array(value)));
  switch (tagOf(value)) {
    case 'String':
    case 'URL':
      return urlInput(absoluteUrl(String(value)));
    case 'Blob':
    case 'File':
      return sourceInput(blobSource(value as Blob));
    case 'Response': {
      const response = value as Response;
      return responseInput(
        response,
        response.url && !response.redirected ? new URL(response.url) : undefined,
      );
    }
    case 'ReadableStream':
      return new Input(async ({ signal }) => ({
        source: new StreamSource(value as ReadableStream, signal),
      }));
    default:
      return undefined;
  }
}

export function toInput(value: Source | Input): Input {
  const input = asInput(value);
  if (input) return input;
  throw invalid(
    `input must be bytes, a Blob, a Response, a ReadableStream or a URL, not ${tagOf(value)}`,
  );
}
