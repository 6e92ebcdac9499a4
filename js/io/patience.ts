// How long a download waits, and how often it tries again.
import type { TensorpressError } from '../base/errors.js';
import type { JobOptions } from '../base/options.js';
import { abortable } from './platform.js';
import { networkError } from './trouble.js';

const STALL_MS = 30_000;
const RETRY_MS = 60_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
// A timer that is set for longer goes off at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `promise`, but rejected if it takes longer than a server may be silent. */
export function unlessSilent<T>(
  promise: Promise<T>,
  url: URL,
  { stallMs = STALL_MS }: JobOptions,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(networkError('silent', `${url} sent nothing for ${stallMs} ms`)),
      Math.min(stallMs, LONGEST_TIMER_MS),
    );
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The clock runs only from a failure to the next progress, so a slow reader uses none of it. */
export class Patience {
  #failures = 0;
  #firstFailureAt = 0;

  constructor(private readonly options: JobOptions) {}

  progressed(): void {
    this.#failures = 0;
  }

  /** Pauses before the next try, or throws `error` if time is up. `askedMs` is a server's wish. */
  async after(error: TensorpressError, askedMs = 0): Promise<void> {
    const { retryMs = RETRY_MS, signal } = this.options;
    signal?.throwIfAborted();
    if (this.#failures === 0) this.#firstFailureAt = performance.now();
    const left = this.#firstFailureAt + retryMs - performance.now();
    if (askedMs > Math.max(0, left))
      error.message += `, and asks for a pause of ${Math.ceil(askedMs / 1000)} s, past retryMs`;
    else if (left <= 0) error.message += `; gave up after ${retryMs} ms without progress`;
    if (left <= 0 || askedMs > left) throw error;

    // One cut is usually all. After that, jitter keeps clients from coming back together.
    const ceiling = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * (2 ** this.#failures++ - 1));
    const pause = Math.max(askedMs, Math.min(left, (ceiling * (1 + Math.random())) / 2));
    let timer: ReturnType<typeof setTimeout> | undefined;
    const paused = new Promise((wake) => {
      timer = setTimeout(wake, Math.min(pause, LONGEST_TIMER_MS));
    });
    await abortable(paused, signal).finally(() => clearTimeout(timer));
  }
}
