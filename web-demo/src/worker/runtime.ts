const load = () => import('onnxruntime-web/wasm');

let lastTurn: Promise<unknown> = Promise.resolve();

/** It is loaded when first needed. A cancelled job may still be using it, so jobs take turns. */
export function withRuntime<T>(
  work: (runtime: Awaited<ReturnType<typeof load>>) => Promise<T>,
): Promise<T> {
  const turn = lastTurn.then(load).then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}
