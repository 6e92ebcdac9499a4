// Whether the calling thread keeps up with its input. While it does, as with most downloads, a worker
// would only cost memory.

// Less work is over before a worker is ready. Small jobs add up, and then find the workers warm.
const JOBS_BEFORE_WORKERS = 6;

let jobsBehind = 0;
let lastJobMs = 0;

export function timed<T>(job: () => T): T {
  const start = performance.now();
  const result = job();
  lastJobMs = performance.now() - start;
  return result;
}

/** Call for each job, with the time that it took to arrive. */
export function isBehind(waitedMs: number): boolean {
  const change = waitedMs <= lastJobMs ? 1 : -1;
  jobsBehind = Math.min(JOBS_BEFORE_WORKERS, Math.max(0, jobsBehind + change));
  return jobsBehind === JOBS_BEFORE_WORKERS;
}
