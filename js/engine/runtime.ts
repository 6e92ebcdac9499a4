// Instances of the runtime's module. Each has its own memory, which goes when the instance does.

import { loadRuntimeBinary, loadThreadsBinary } from '#runtime-binary';
import { nodeModule } from '../io/platform.js';
import {
  carriedBinary,
  checkSimd,
  compiled,
  failToStart,
  type LoadBinary,
  once,
} from './carried.js';
import { instantiate } from './plain-instance.js';
import { type Kernels, Wasm } from './wasm.js';

// As bindings/CMakeLists.txt links it, in pages of 64 kB.
const SHARED_MEMORY = { initial: 32, maximum: 65536, shared: true };
const STACK_BYTES = 256 * 1024;

const compile = async (load: LoadBinary) => compiled(await carriedBinary(load));
const [compileOnce, compileThreadsOnce] = [once(compile), once(compile)];

/** A page can only where it is isolated. */
export const canShareMemory = () =>
  loadThreadsBinary !== undefined &&
  (nodeModule !== undefined || (globalThis.crossOriginIsolated && typeof Worker !== 'undefined'));

export async function startRuntime(withThreads = false): Promise<Wasm> {
  checkSimd();
  try {
    const module = await (withThreads && loadThreadsBinary
      ? compileThreadsOnce(loadThreadsBinary)
      : compileOnce(loadRuntimeBinary));
    const memory = withThreads ? new WebAssembly.Memory(SHARED_MEMORY) : undefined;
    return new Wasm(module, (await instantiate(module, memory)) as Kernels);
  } catch (cause) {
    return failToStart(cause);
  }
}

/** What a worker needs to help an instance with threads. */
export interface Post {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  thread: number;
  stackTop: number;
}

/** `thread` counts from 1. Its stack stays for as long as the instance does. */
export function postFor(wasm: Wasm, thread: number): Post {
  const stackTop = wasm.allocate(STACK_BYTES) + STACK_BYTES;
  return { module: wasm.module, memory: wasm.kernels.wasmMemory, thread, stackTop };
}

export const setThreads = (wasm: Wasm, count: number) => wasm.kernels._setThreads(count);
export const dismissWorkers = (wasm: Wasm) => wasm.kernels._dismissWorkers();
