import type { Context, Jobs } from './worker/main';

const startWorker = () =>
  new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });

function startSharedWorker(): Worker {
  const started = startWorker();
  started.onerror = () => {
    hasStopped = started === shared;
  };
  return started;
}

let shared = startSharedWorker();
let hasStopped = false;
let calls = 0;

export function restartWorker(): void {
  shared.terminate();
  shared.dispatchEvent(new Event('error'));
  shared = startSharedWorker();
  hasStopped = false;
}

/** Runs a job in a worker. Aborting rejects at once, and stops the job there. */
export function call<K extends keyof Jobs>(
  job: K,
  argument: Parameters<Jobs[K]>[0],
  { signal, onProgress }: Partial<Context> = {},
): Promise<Awaited<ReturnType<Jobs[K]>>> {
  if (hasStopped) restartWorker();
  // A runtime is timed from a cold start, as a visitor would meet it.
  const worker = job === 'timeModel' ? startWorker() : shared;
  const isOwn = worker !== shared;
  const id = ++calls;
  const over = new AbortController();
  const until = { signal: over.signal };
  return new Promise<Awaited<ReturnType<Jobs[K]>>>((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener(
      'abort',
      () => {
        worker.postMessage({ id });
        reject(signal.reason);
      },
      until,
    );
    worker.addEventListener(
      'error',
      () => reject(Object.assign(new Error('a part of this page did not load'), { code: 'IO' })),
      until,
    );
    worker.addEventListener(
      'message',
      ({ data }) => {
        if (data.id !== id) return;
        if (data.progress) onProgress?.(data.progress);
        else if (data.error) reject(Object.assign(new Error(), data.error));
        else resolve(data.result);
      },
      until,
    );
    worker.postMessage({ id, job, argument });
  }).finally(() => {
    over.abort();
    if (isOwn) worker.terminate();
  });
}
