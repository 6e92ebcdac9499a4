import type { Context, Jobs } from './worker/main';

const startWorker = () => {
  const started = new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });
  started.onerror = () => {
    hasStopped = started === worker;
  };
  return started;
};

let worker = startWorker();
let hasStopped = false;
let calls = 0;

export function restartWorker(): void {
  worker.terminate();
  worker.dispatchEvent(new Event('error'));
  worker = startWorker();
  hasStopped = false;
}

/** Runs a job in the worker. Aborting rejects at once, and stops the job there. */
export function call<K extends keyof Jobs>(
  job: K,
  argument: Parameters<Jobs[K]>[0],
  { signal, onProgress }: Partial<Context> = {},
): Promise<Awaited<ReturnType<Jobs[K]>>> {
  if (hasStopped) restartWorker();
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
  }).finally(() => over.abort());
}
