/** A Node built-in, where there is one. No `import`, so that bundlers for the web see nothing. */
export const nodeModule: typeof process.getBuiltinModule | undefined =
  globalThis.process?.getBuiltinModule;

export const coreCount = () =>
  nodeModule?.('node:os').availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 1;

/** Lets timers, input and messages have their turn. Browsers throttle `setTimeout`. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    if (nodeModule) return void nodeModule('node:timers').setImmediate(resolve);
    if (typeof MessageChannel === 'undefined') return void setTimeout(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

const SLICE_MS = 8;
let sliceStart = 0;

/** Call between stretches of long work: it ends the current task once that has run for a while. */
export async function breathe(signal: AbortSignal | undefined): Promise<void> {
  if (performance.now() - sliceStart > SLICE_MS) {
    await nextTask();
    sliceStart = performance.now();
  }
  signal?.throwIfAborted();
}

/** `promise`, but rejected as soon as `signal` aborts. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
