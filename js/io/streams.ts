/**
 * A stream that pulls from `produce` only as fast as it is read. The signal given to `produce`
 * aborts with `outer`, and when the reader cancels.
 */
export function streamFrom(
  produce: (signal: AbortSignal) => AsyncGenerator<Uint8Array, unknown>,
  outer?: AbortSignal,
): ReadableStream<Uint8Array> {
  const stop = new AbortController();
  const chunks = produce(stop.signal);
  let onAbort = () => {};
  const detach = () => outer?.removeEventListener('abort', onAbort);
  const cancel = async (reason: unknown) => {
    detach();
    stop.abort(reason);
    await chunks.return(undefined).catch(() => {});
  };
  return new ReadableStream({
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
  });
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
