import { checkInteger, checkOptions, invalid } from './errors.js';

/** Bytes, or where to get them. A string is a URL. */
export type Source =
  | Uint8Array
  | ArrayBuffer
  | Blob
  | Response
  | ReadableStream<Uint8Array>
  | AsyncIterable<Uint8Array>
  | URL
  | string;

/** One model in several files (shards, external data, encoder and decoder), by relative path. */
export type Files<T> = Record<string, T>;

export interface JobOptions {
  /** Threads that code frames, the calling one included. 1 starts no worker. Default: up to 4. */
  threads?: number;
  signal?: AbortSignal;
  /** Used in place of the global `fetch`. */
  fetch?: typeof fetch;
  /** A download that is silent this long is resumed. Default: 30,000. */
  stallMs?: number;
  /** How long a download keeps trying without progress. Default: 60,000. */
  retryMs?: number;
  /** Counts input bytes. A job with samples has one count for all of its stages, and names the current one. */
  onProgress?(progress: { done: number; total?: number; stage?: string }): void;
  onWarning?(warning: { code: string; message: string }): void;
}

const JOB_OPTIONS = ['threads', 'signal', 'fetch', 'stallMs', 'retryMs', 'onProgress', 'onWarning'];

/** For the entry of a public function. `more` are the names of its own options. */
export function checkJobOptions(options: JobOptions, more: readonly string[] = []): void {
  checkOptions(options, [...more, ...JOB_OPTIONS]);
  const { threads, signal, stallMs = 1, retryMs = 0 } = options;
  if (threads !== undefined) checkInteger('threads', threads, 1, 256);
  if (!(typeof stallMs === 'number' && stallMs > 0))
    throw invalid(`stallMs must be a number above 0, not ${String(stallMs)}`);
  if (!(typeof retryMs === 'number' && retryMs >= 0))
    throw invalid(`retryMs must be a number, 0 or more, not ${String(retryMs)}`);
  for (const name of ['fetch', 'onProgress', 'onWarning'] as const) {
    if (options[name] && typeof options[name] !== 'function')
      throw invalid(`${name} must be a function`);
  }
  if (signal && typeof signal.throwIfAborted !== 'function')
    throw invalid('signal must be an AbortSignal');
}

/** What a stage needs of a job's options to do its work. */
export type Execution = Pick<JobOptions, 'signal' | 'threads'>;

/** What is needed to open a second input of a job, which has no part in its progress. */
export const forSideInput = ({
  signal,
  threads,
  fetch,
  stallMs,
  retryMs,
  onWarning,
}: JobOptions): JobOptions => ({ signal, threads, fetch, stallMs, retryMs, onWarning });
