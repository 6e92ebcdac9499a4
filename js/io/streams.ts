import { MIB } from '../base/bytes.js';
import type { ByteSource } from './reader.js';
import { startOverIfChanged } from './trouble.js';

/** A source as it arrives. */
export async function* chunksOf(source: ByteSource): AsyncGenerator<Uint8Array> {
  for (let at = 0; ; ) {
    const chunk = await source.read(at, MIB, 1);
    if (chunk.length === 0) return;
    at += chunk.length;
    source.discardBefore?.(at);
    yield chunk;
  }
}

/** What `produce` yields. Until the first of it is handed out, a changed file starts it over. */
export async function* startedOverUntilFirst<T>(
  produce: () => AsyncGenerator<T>,
): AsyncGenerator<T> {
  const [first, rest] = await startOverIfChanged(async () => {
    const items = produce();
    return [await items.next(), items] as const;
  });
  try {
    if (!first.done) yield first.value;
    yield* rest;
  } finally {
    await rest.return(undefined);
  }
}

/**
 * A stream that pulls from `produce` only as fast as it is read. The signal given to `produce`
 * aborts with `outer`, and when the reader cancels; `onCancel` is called then too, even if
 * `produce` has not started.
 */
export function streamFrom(
  produce: (signal: AbortSignal) => AsyncGenerator<Uint8Array, unknown>,
  outer?: AbortSignal,
  onCancel?: () => unknown,
  highWaterMark = 1,
): ReadableStream<Uint8Array> {
  const stop = new AbortController();
  const chunks = produce(stop.signal);
  let onAbort = () => {};
  const detach = () => outer?.removeEventListener('abort', onAbort);
  const cancel = async (reason: unknown) => {
    detach();
    stop.abort(reason);
    await onCancel?.();
    await chunks.return(undefined).catch(() => {});
  };
  return new ReadableStream(
    {
      start(controller) {
        onAbort = () => {
          controller.error(outer?.reason);
          void cancel(outer?.reason);
        };
        if (outer?.aborted) onAbort();
        else outer?.addEventListener('abort', onAbort);
      },
      async pull(controller) {
        const next = await chunks.next().catch((error: unknown) => {
          detach();
          throw error;
        });
        if (!next.done) return controller.enqueue(next.value);
        detach();
        controller.close();
      },
      cancel,
    },
    { highWaterMark },
  );
}
