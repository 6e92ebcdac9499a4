import type { Post } from '../engine/runtime.js';

/** Execution on one frame, which any thread can do. Arguments and result must survive `postMessage`. */
export interface Task<Args, Result extends { bytes: Uint8Array }> {
  name: string;
  /** `into` is a place for the result's bytes. It may overlap `bytes`. */
  run(bytes: Uint8Array, args: Args, into?: Uint8Array): Result;
}

export interface TaskCall<Args, Result = unknown> {
  bytes: Uint8Array;
  args: Args;
  into?: Uint8Array;
  /** Runs in place of the task, on the calling thread, once all earlier results have been taken. */
  inTurn?(): Result;
}

/** A job's `bytes` and `into` are views of one buffer, the carrier, which the reply brings back. */
export type Request =
  Post | { module: WebAssembly.Module } | ({ task: string } & TaskCall<unknown>);

/** No result means that the task failed, or after `module` that the worker is ready. */
export interface Reply {
  result?: { bytes: Uint8Array };
  carrier?: ArrayBuffer;
}
