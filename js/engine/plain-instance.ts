// Starts the decoder's module. It stands alone, which spares a page Emscripten's glue.

export async function instantiate(module: WebAssembly.Module): Promise<unknown> {
  const env = { emscripten_notify_memory_growth() {} };
  const { exports } = await WebAssembly.instantiate(module, { env });
  (exports._initialize as () => void)();
  // Under the names that the glue gives them in the full module.
  const functions = Object.entries(exports).map(([name, value]) => [`_${name}`, value]);
  return { ...Object.fromEntries(functions), wasmMemory: exports.memory };
}
