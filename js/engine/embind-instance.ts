// Starts the full module, whose functions Emscripten's glue makes.
import withGlue from '#glue';

export const instantiate = (module: WebAssembly.Module): Promise<unknown> =>
  new Promise((resolve, reject) => {
    withGlue({
      instantiateWasm: (imports, done) =>
        WebAssembly.instantiate(module, imports).then(done).catch(reject),
    }).then(resolve, reject);
  });
