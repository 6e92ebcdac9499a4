import wasmUrl from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
import { fetchAsset } from './download';

export type RuntimeName = 'tensorpress/run' | 'onnxruntime-web';

/** Downloads it, but starts nothing. */
export async function loadRuntime(name: RuntimeName) {
  if (name === 'tensorpress/run') return import('tensorpress/run');
  const runtime = await import('onnxruntime-web/wasm');
  runtime.env.wasm.wasmBinary ??= await (await fetchAsset(wasmUrl)).arrayBuffer();
  return runtime;
}

let lastTurn: Promise<unknown> = Promise.resolve();

/** A cancelled job may still be using it, so jobs take turns. */
export function withRuntime<T>(
  name: RuntimeName,
  work: (runtime: object) => Promise<T>,
): Promise<T> {
  const turn = lastTurn.then(() => loadRuntime(name)).then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}
