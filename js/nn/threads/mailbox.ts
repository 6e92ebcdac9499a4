// Memory that the calling thread shares with one worker, to hand parts over with no message's delay.

const [ASKED, DONE] = [0, 1];
const ENDED = 2 ** 30;
// A cache line.
const HEAD_BYTES = 64;
// A core that has gone to sleep takes a tenth of a millisecond to wake, and most waits are shorter than this.
const SPIN_MS = 1;

export class Mailbox {
  readonly #counts: Int32Array;
  /** A part's input, and then its result. */
  readonly values: Float32Array;

  constructor(readonly memory: SharedArrayBuffer) {
    this.#counts = new Int32Array(memory, 0, 2);
    this.values = new Float32Array(memory, HEAD_BYTES);
  }

  static withRoomFor(values: number): Mailbox {
    return new Mailbox(new SharedArrayBuffer(HEAD_BYTES + 4 * values));
  }

  reset(): void {
    this.#counts.fill(0);
  }

  /** Parts count from 1. */
  ask(part: number): void {
    Atomics.store(this.#counts, ASKED, part);
    Atomics.notify(this.#counts, ASKED);
  }

  end(): void {
    this.ask(ENDED);
  }

  /** Waits only briefly, as a page's main thread must not sleep. */
  isDone(part: number): boolean {
    return this.#reaches(DONE, part);
  }

  /** For the worker. False once no more parts will come. */
  waitFor(part: number): boolean {
    while (!this.#reaches(ASKED, part)) Atomics.wait(this.#counts, ASKED, part - 1);
    return Atomics.load(this.#counts, ASKED) !== ENDED;
  }

  finish(part: number): void {
    Atomics.store(this.#counts, DONE, part);
  }

  #reaches(count: number, part: number): boolean {
    const end = performance.now() + SPIN_MS;
    while (Atomics.load(this.#counts, count) < part) if (performance.now() > end) return false;
    return true;
  }
}
