import { checkInteger } from './errors.js';

/** Bytes, or where to get them. A string is a URL. */
export type Source =
  Uint8Array | ArrayBuffer | Blob | Response | ReadableStream<Uint8Array> | URL | string;

/** One model in several files (shards, external data, encoder and decoder), by relative path. */
export type Files<T> = Record<string, T>;

export interface JobOptions {
  /** Threads that code frames, the calling one included. 1 starts no worker. Default: up to 4. */
  threads?: number;
  signal?: AbortSignal;
  /** Used in place of the global `fetch`. */
  fetch?: typeof fetch;
  /** Counts input bytes. */
  onProgress?(progress: { done: number; total?: number }): void;
  onWarning?(warning: { code: string; message: string }): void;
}

export function checkJobOptions({ threads, signal }: JobOptions): void {
  if (threads !== undefined) checkInteger('threads', threads, 1, 256);
  signal?.throwIfAborted();
}
