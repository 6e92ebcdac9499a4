import { invalid, ioError, TensorpressError } from '../errors.js';
import type { JobOptions } from '../options.js';
import { abortable } from './platform.js';

export function absoluteUrl(url: URL | string): URL {
  try {
    return new URL(url, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch {
    throw invalid(`"${url}" is not a URL. For a path on disk, use tensorpress/node`);
  }
}

/** Appends to the path, and keeps the query string. */
export function withSuffix(url: URL, suffix: string): URL {
  const longer = new URL(url);
  longer.pathname += suffix;
  return longer;
}

export const discard = (response: Response) => void response.body?.cancel().catch(() => {});

export function checkStatus(response: Response, url: URL | string): Response {
  if (response.ok) return response;
  discard(response);
  throw new TensorpressError(
    'IO',
    `${url || 'the server'} answered with HTTP status ${response.status}`,
  );
}

/** The response, whatever its status. */
export function request(url: URL, options: JobOptions, init?: RequestInit): Promise<Response> {
  const { signal, fetch: send = fetch } = options;
  const sent = send(url.href, { ...init, signal });
  return abortable(
    sent.catch((cause) => Promise.reject(ioError(`fetching ${url} failed`, cause))),
    signal,
  );
}

/** The length of the body as it will be read, if the headers tell. */
export function lengthOf({ headers }: Response): number | undefined {
  const length = headers.get('content-length');
  return length === null || headers.has('content-encoding') ? undefined : Number(length);
}

/** What tells one version of a file from the next. A server that gzips weakens a tag, or adds a suffix. */
export const versionOf = (headers: Headers) =>
  headers.get('etag')?.replace(/^W\/|-(gzip|br|zstd)|"/g, '') ?? headers.get('last-modified');
