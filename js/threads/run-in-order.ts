import { MIB } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { init } from '../engine/init.js';
import { abortable, breathe, coreCount, nextTask } from '../io/platform.js';
import { isBehind, timed } from './backlog.js';
import { offer, startWorkers } from './pool.js';
import type { Task, TaskCall } from './task.js';

const DEFAULT_THREADS = 4;
const JOBS_PER_THREAD = 4;
// A smaller .tpz is decoded before a worker is ready.
const BYTES_WORTH_WORKERS = 2 * MIB;

export const usualThreads = () => Math.min(coreCount(), DEFAULT_THREADS);

/** For a .tpz that is at hand, with no download to hide behind: wasm and workers start side by side. */
export function prepareToDecode(size: number, { threads = usualThreads() }: JobOptions): void {
  init().catch(() => {}); // The job will meet the error itself.
  if (size >= BYTES_WORTH_WORKERS) startWorkers(threads - 1);
}

interface Slot<J, Result> {
  job: J;
  /** Set while a worker has the job. */
  away?: Promise<undefined>;
  result?: Result;
}

/** Runs `task` on each job, here and on workers, with a bounded number under way. */
export async function* runInOrder<
  Args,
  Result extends { bytes: Uint8Array },
  J extends TaskCall<Args, Result>,
>(
  task: Task<Args, Result>,
  jobs: AsyncIterator<J, unknown>,
  options: JobOptions,
): AsyncGenerator<[J, Result]> {
  try {
    yield* inOrder(task, jobs, options);
  } finally {
    // Not awaited: a read that is under way may never end, and its owner closes the source.
    jobs.return?.(undefined).catch(() => {});
  }
}

async function* inOrder<
  Args,
  Result extends { bytes: Uint8Array },
  J extends TaskCall<Args, Result>,
>(
  task: Task<Args, Result>,
  jobs: AsyncIterator<J, unknown>,
  { threads = usualThreads(), signal }: JobOptions,
): AsyncGenerator<[J, Result]> {
  const runHere = (job: J) => job.inTurn?.() ?? task.run(job.bytes, job.args, job.into);
  const workers = threads - 1;
  const slots: Slot<J, Result>[] = [];
  let next: Promise<IteratorResult<J, unknown>> | undefined;
  let more = true;
  while (more || slots.length > 0) {
    await breathe(signal);
    const [first] = slots;
    if (first && !first.away) {
      slots.shift();
      yield [first.job, first.result ?? runHere(first.job)];
      continue;
    }
    if (more && slots.length < threads * JOBS_PER_THREAD) next ??= jobs.next();
    // A finished frame must not wait for a stalled input.
    const waitingSince = performance.now();
    const arrived = await abortable(Promise.race([next, first?.away].filter(Boolean)), signal);
    if (!arrived) continue;
    next = undefined;
    if (arrived.done) {
      more = false;
      continue;
    }
    if (workers > 0 && isBehind(performance.now() - waitingSince)) startWorkers(workers);
    const slot: Slot<J, Result> = { job: arrived.value };
    slots.push(slot);
    if (slot.job.inTurn) continue;
    slot.away = offer(task.name, slot.job, workers)?.then((result) => {
      slot.result = result as Result | undefined;
      slot.away = undefined;
      return undefined;
    });
    if (slot.away) continue;
    slot.result = timed(() => runHere(slot.job));
    if (workers > 0) await nextTask(); // Replies arrive only between tasks.
  }
}
