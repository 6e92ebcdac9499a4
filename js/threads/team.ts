// The workers of one instance of the runtime, which share its memory. They only help: a run never
// waits for one to start.

import { dismissWorkers, postFor, setThreads } from '../engine/runtime.js';
import type { Wasm } from '../engine/wasm.js';
import { type Thread, WAYS_TO_SPAWN } from './spawn.js';

export class Team {
  readonly #workers = new Set<Thread>();
  #started = 0;
  #isClosed = false;

  constructor(readonly wasm: Wasm) {}

  /** From now on, work is cut for this many threads, the calling one included. */
  use(threads: number): void {
    setThreads(this.wasm, threads);
    while (this.#started < threads - 1) void this.#spawn(++this.#started, 0);
  }

  close(): void {
    this.#isClosed = true;
    dismissWorkers(this.wasm);
    for (const worker of this.#workers) worker.terminate();
  }

  async #spawn(thread: number, way: number, post = postFor(this.wasm, thread)): Promise<void> {
    let isSettled = false;
    const tryAnotherWay = () => {
      if (!isSettled && !this.#isClosed && way + 1 < WAYS_TO_SPAWN.length)
        void this.#spawn(thread, way + 1, post);
      isSettled = true;
    };
    try {
      const worker = await WAYS_TO_SPAWN[way](() => (isSettled = true), tryAnotherWay);
      this.#workers.add(worker);
      if (this.#isClosed) worker.terminate();
      else worker.postMessage(post, []);
    } catch {
      tryAnotherWay();
    }
  }
}
