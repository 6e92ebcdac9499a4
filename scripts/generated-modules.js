// The modules that js/engine/generated.d.ts declares, as a plugin for esbuild.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fail, root } from './shell.js';

const imported = (module) => `import('./${module}-wasm.js')`;
// A service worker can't import on demand. Bundlers copy a file that is named in this way.
const importedOrFetched = (module) =>
  `${imported(module)}.catch((error) => fetchText(new URL('./${module}-wasm.js', import.meta.url), error))`;
const FETCH_TEXT = `async function fetchText(url, error) {
  if (!globalThis.ServiceWorkerGlobalScope) throw error;
  return { default: JSON.parse((await (await fetch(url)).text()).slice('export default '.length, -2)) };
}`;

const bySimd = (module, load) =>
  `(relaxed) => relaxed ? ${load(`${module}-relaxed`)} : ${load(module)}`;

function binariesOf({ name, relaxed, wasmSuffix }) {
  // An edge function may not compile bytes. Its bundler makes a module of each .wasm that is imported.
  if (wasmSuffix !== undefined) {
    const asModule = (file, loader) =>
      `import module from './${file}.wasm${wasmSuffix}'; export const ${loader} = async () => ({ default: module });`;
    return {
      '#binary': asModule('decode', 'loadBinary'),
      '#runtime-binary': `${asModule('run', 'loadRuntimeBinary')} export const loadThreadsBinary = undefined;`,
    };
  }
  const load = relaxed ? imported : importedOrFetched;
  return {
    '#binary': `${FETCH_TEXT} export const loadBinary = ${relaxed ? bySimd(name, load) : `() => ${load(name)}`};`,
    '#runtime-binary': `${FETCH_TEXT} export const loadRuntimeBinary = ${bySimd('run', load)};
      export const loadThreadsBinary = ${bySimd('run-threads', imported)};`,
  };
}

const workerModule = (worker) =>
  worker
    ? `export const workerFile = './${worker}.js';
      export const startWebWorker = () => new Worker(new URL('./${worker}.js', import.meta.url), { type: 'module' });
      export const loadWorkerText = () => import('./${worker}-text.js');`
    : `const refuse = () => { throw new Error('no workers here'); };
      export const [workerFile, startWebWorker, loadWorkerText] = [undefined, refuse, refuse];`;

/** `runtimeBytes` is what a page downloads for tensorpress/run. */
export function generatedModules(build, compiled, runtimeBytes) {
  const { name, instance, worker, relaxed } = build;
  const glue = (module) =>
    readFileSync(join(compiled, `${module}.js`), 'utf8').replace(`${module}.wasm`, '');
  if (relaxed && glue(relaxed) !== glue(name))
    fail(`${name} and ${relaxed} can't share their glue`);
  const modules = {
    ...binariesOf(build),
    '#worker': workerModule(worker),
    '#sizes': `export const RUNTIME_BYTES = ${runtimeBytes};`,
  };
  return {
    name: 'generated',
    setup(hooks) {
      // commander requires Node's modules, which an ES module can only import.
      hooks.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
        kind === 'require-call' ? { path, namespace: 'builtin' } : undefined,
      );
      hooks.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
        contents: `module.exports = process.getBuiltinModule('${path}');`,
      }));
      hooks.onResolve({ filter: /^#instance$/ }, () => ({ path: join(root, instance) }));
      hooks.onResolve({ filter: /^#/ }, ({ path }) => ({ path, namespace: 'generated' }));
      hooks.onResolve({ filter: /^\./, namespace: 'generated' }, () => ({ external: true }));
      hooks.onLoad({ filter: /./, namespace: 'generated' }, ({ path }) => ({
        contents: path === '#glue' ? glue(name) : modules[path],
      }));
    },
  };
}
