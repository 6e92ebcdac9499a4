// Starts a module that stands alone, which spares a page Emscripten's glue.

/** `memory` is for the runtime's build with threads. */
export async function instantiate(
  module: WebAssembly.Module,
  memory?: WebAssembly.Memory,
): Promise<unknown> {
  const exports = await exportsOf(module, memory);
  (exports._initialize as () => void)();
  // Under the names that the glue gives them in the full module.
  const functions = Object.entries(exports).map(([name, value]) => [`_${name}`, value]);
  return { ...Object.fromEntries(functions), wasmMemory: memory ?? exports.memory };
}

export async function exportsOf(
  module: WebAssembly.Module,
  memory?: WebAssembly.Memory,
): Promise<WebAssembly.Exports> {
  const env = {
    emscripten_notify_memory_growth() {},
    now: () => performance.now(),
    ...(memory && { memory }),
  };
  return (await WebAssembly.instantiate(module, { env })).exports;
}
