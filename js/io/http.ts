import { invalid, type TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { Patience, unlessSilent } from './patience.js';
import { abortable } from './platform.js';
import { isBusy, networkError, troubleOf } from './trouble.js';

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

export function statusError({ status }: Response, url: URL | string): TensorpressError {
  const isSignedPart = (status === 401 || status === 403) && /^[^?]*\.\d+\?/.test(String(url));
  const why = isSignedPart
    ? ". A part gets the first one's query, whose signature may hold for that path alone: sign the folder, or compress without split"
    : '';
  return networkError(status, `${url || 'the server'} answered with HTTP status ${status}${why}`);
}

export function checkStatus(response: Response, url: URL | string): Response {
  if (response.ok) return response;
  discard(response);
  throw statusError(response, url);
}

/** One try: the response, whatever its status. The caller must read or discard its body. */
export async function request(
  url: URL,
  options: JobOptions,
  init?: RequestInit,
): Promise<Response> {
  const { signal, fetch: send = fetch } = options;
  signal?.throwIfAborted();
  const attempt = new AbortController();
  const sent = (async () => send(url.href, { ...init, signal: attempt.signal }))().catch((cause) =>
    Promise.reject(networkError('broken', `fetching ${url} failed`, cause)),
  );
  return abortable(unlessSilent(sent, url, options), signal).catch((error) => {
    attempt.abort();
    throw error;
  });
}

function retryAfterMs({ headers }: Response): number {
  const value = headers.get('retry-after') ?? '';
  return (/^\d+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now()) || 0;
}

/** Node says where a server took the connection and then cut it. Browsers do not. */
const wasCut = ({ cause }: TensorpressError) =>
  /ECONNRESET|UND_ERR_SOCKET/.test(String((cause as { cause?: { code?: string } })?.cause?.code));

/**
 * Asks until the answer is not "try again". Without `patience` this is a job's first request,
 * which fails at once if it can't connect: the address may be wrong, or the machine offline.
 */
export async function requestPatiently(
  url: URL,
  options: JobOptions,
  nextInit?: () => RequestInit,
  patience?: Patience,
): Promise<Response> {
  for (;;) {
    let error: TensorpressError;
    let askedMs = 0;
    try {
      const response = await request(url, options, nextInit?.());
      if (!isBusy(response.status)) return response;
      discard(response);
      error = statusError(response, url);
      askedMs = retryAfterMs(response);
    } catch (thrown) {
      error = thrown as TensorpressError;
      const trouble = troubleOf(thrown);
      if (!trouble || (trouble === 'broken' && !patience && !wasCut(error))) throw thrown;
    }
    patience ??= new Patience(options);
    await patience.after(error, askedMs);
  }
}

/** Undefined also where another origin hides the header. */
export function contentRangeOf({ headers }: Response) {
  const [, first, last, total] =
    /(\d+)-(\d+)\/(\d*)/.exec(headers.get('content-range') ?? '') ?? [];
  if (first === undefined) return undefined;
  return { start: Number(first), end: Number(last) + 1, total: total ? Number(total) : undefined };
}

/** The length of the body as it will be read, if the headers tell. */
export function lengthOf({ headers }: Response): number | undefined {
  const length = headers.get('content-length');
  return length === null || headers.has('content-encoding') ? undefined : Number(length);
}

/** What tells one version of a file from the next. A server that gzips weakens a tag, or adds a suffix. */
export const versionOf = (headers: Headers) =>
  headers.get('etag')?.replace(/^W\/|-(gzip|br|zstd)|"/g, '') ?? headers.get('last-modified');
