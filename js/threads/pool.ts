// The workers, shared by all jobs. They only ever help: whatever they fail at, or are not there
// for, the calling thread does itself.
import { currentWasm } from '../engine/wasm.js';
import { type Thread, WAYS_TO_SPAWN } from './spawn.js';
import type { Job, Reply } from './task.js';

// One job runs while the next ones wait, so that a worker never idles during a message's trip.
const JOBS_PER_WORKER = 3;
// Browsers do not report a killed worker, so silence counts as death.
const SILENCE_MS = 3000;
const IDLE_MS = 5000;

const helpers = new Set<Helper>();
let spawnWay = 0;

class Helper {
  #thread: Thread | undefined;
  #ready = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #waiting: ((reply: Reply) => void)[] = [];
  readonly #way = spawnWay;

  async start(): Promise<void> {
    helpers.add(this);
    try {
      this.#thread = await WAYS_TO_SPAWN[this.#way](
        (reply) => this.#onReply(reply),
        () => this.#end(),
      );
      this.#thread.postMessage({ module: currentWasm().module }, []);
    } catch {
      this.#end();
    }
  }

  get hasRoom(): boolean {
    return this.#ready && this.#waiting.length < JOBS_PER_WORKER;
  }

  run(task: string, { bytes, args }: Job<unknown>): Promise<Reply> {
    const copy = bytes.slice();
    this.#thread?.postMessage({ task, bytes: copy, args }, [copy.buffer]);
    return new Promise((resolve) => {
      if (this.#waiting.push(resolve) === 1) this.#watch();
    });
  }

  #onReply(reply: Reply): void {
    this.#ready = true;
    this.#waiting.shift()?.(reply);
    this.#watch();
  }

  /** The timer is also what keeps Node alive while, and only while, a reply is due. */
  #watch(): void {
    clearTimeout(this.#timer);
    const idle = this.#waiting.length === 0;
    this.#timer = setTimeout(() => this.#end(), idle ? IDLE_MS : SILENCE_MS);
    if (idle) this.#timer.unref?.();
  }

  #end(): void {
    if (!helpers.delete(this)) return;
    clearTimeout(this.#timer);
    this.#thread?.terminate();
    for (const resolve of this.#waiting.splice(0)) resolve({});
    if (this.#ready) return;
    spawnWay = Math.max(spawnWay, this.#way + 1);
    startWorkers(helpers.size + 1);
  }
}

export function startWorkers(count: number): void {
  while (helpers.size < count && spawnWay < WAYS_TO_SPAWN.length) void new Helper().start();
}

/** Gives the job to one of the first `count` workers, if one has room for it. */
export const offer = (task: string, job: Job<unknown>, count: number): Promise<Reply> | undefined =>
  [...helpers]
    .slice(0, count)
    .find((helper) => helper.hasRoom)
    ?.run(task, job);
