// The workers, shared by all jobs. They only ever help: whatever they fail at, or are not there
// for, the calling thread does itself.

import { MIB } from '../base/bytes.js';
import { init } from '../engine/init.js';
import { currentWasm } from '../engine/wasm.js';
import { type Thread, WAYS_TO_SPAWN } from './spawn.js';
import type { Reply, TaskCall } from './task.js';

// One job runs while the next ones wait, so that a worker never idles during a message's trip.
const JOBS_PER_WORKER = 3;
// Browsers do not report a killed worker, so silence counts as death.
const SILENCE_MS = 3000;
// A page's next model finds them warm. Ending them at last gives their memory back.
const IDLE_MS = 300_000;
// More than any frame. Pages that are never touched cost nothing.
const CARRIER_BYTES = 3 * MIB;

const helpers = new Set<Helper>();
let spawnWay = 0;

export class Helper {
  #thread: Thread | undefined;
  isReady = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #waiting: ((reply: Reply) => void)[] = [];
  /** Used again, as a new buffer costs more in page faults than a frame does to decode. */
  readonly #carriers: ArrayBuffer[] = [];
  readonly #way = spawnWay;

  async start(): Promise<void> {
    helpers.add(this);
    try {
      this.#thread = await WAYS_TO_SPAWN[this.#way](
        (reply) => this.#onReply(reply),
        () => this.#end(),
      );
      await init();
      this.#thread.postMessage({ module: currentWasm().module }, []);
    } catch {
      this.#end();
    }
  }

  get hasRoom(): boolean {
    return this.isReady && this.#waiting.length < JOBS_PER_WORKER;
  }

  async run(task: string, { bytes, args, into }: TaskCall<unknown>): Promise<Reply['result']> {
    const size = Math.max(CARRIER_BYTES, bytes.length, into?.length ?? 0);
    const spare = this.#carriers.pop();
    const carrier = spare && spare.byteLength >= size ? spare : new ArrayBuffer(size);
    const sent = new Uint8Array(carrier, 0, bytes.length);
    const place = into && new Uint8Array(carrier, 0, into.length);
    sent.set(bytes);
    if (!helpers.has(this)) return undefined;
    this.#thread?.postMessage({ task, args, bytes: sent, into: place }, [carrier]);
    const { result, carrier: returned } = await new Promise<Reply>((resolve) => {
      if (this.#waiting.push(resolve) === 1) this.watch();
    });
    if (result && into) {
      into.set(result.bytes);
      result.bytes = into;
    }
    if (returned) this.#carriers.push(returned);
    return result;
  }

  #onReply(reply: Reply): void {
    this.isReady = true;
    this.#waiting.shift()?.(reply);
    this.watch();
  }

  /** Its silence counts from now. The timer is also what keeps Node alive while, and only while, a reply is due. */
  watch(): void {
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
    if (this.isReady) return;
    spawnWay = Math.max(spawnWay, this.#way + 1);
    startWorkers(helpers.size + 1);
  }
}

export function startWorkers(count: number): void {
  while (helpers.size < count && spawnWay < WAYS_TO_SPAWN.length) void new Helper().start();
}

export const readyHelpers = () => [...helpers].filter(({ isReady }) => isReady);

/** Gives the job to one of the first `count` workers, if one has room for it. */
export const offer = (task: string, job: TaskCall<unknown>, count: number) =>
  [...helpers]
    .slice(0, count)
    .find((helper) => helper.hasRoom)
    ?.run(task, job);
