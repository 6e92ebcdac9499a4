// Modules that scripts/generated-modules.js supplies. Each entry point gets those of its own wasm.

declare module '#instance' {
  /** That of embind-instance.ts or plain-instance.ts. */
  export function instantiate(module: WebAssembly.Module): Promise<unknown>;
}

declare module '#glue' {
  /** Emscripten's glue: instantiates the module and returns its Embind functions. */
  export default function instantiate(options: {
    instantiateWasm(
      imports: WebAssembly.Imports,
      done: (instance: WebAssembly.Instance) => void,
    ): void;
  }): Promise<unknown>;
}

declare module '#binary' {
  /** The best wasm that this engine takes, as printable ASCII. */
  export function loadBinary(relaxed: boolean): Promise<{ default: string }>;
}

declare module '#runtime-binary' {
  /** The same for the runtime, and for its build with threads. */
  export function loadRuntimeBinary(relaxed: boolean): Promise<{ default: string }>;
  export const loadThreadsBinary: typeof loadRuntimeBinary | undefined;
}

declare module '#sizes' {
  /** All that a page downloads for tensorpress/run, with the decoder, gzipped. */
  export const RUNTIME_BYTES: number;
}

declare module '#worker' {
  export const workerFile: string;
  /** Holds the literal `new Worker(new URL(…))` that bundlers look for. */
  export function startWebWorker(): Worker;
  /** The same worker as text, for where its file can't be reached. */
  export function loadWorkerText(): Promise<{ default: string }>;
}
