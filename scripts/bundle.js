// Bundles js/ and the compiled modules into dist/.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { fail, root } from './shell.js';
import { licences } from './toolchain.js';

const dist = join(root, 'dist');

const BUNDLED_PACKAGES = [
  '@noble/hashes',
  '@audio/decode-wav',
  'wavefile',
  'csv-parse',
  'commander',
];

/** The two builds share no file, so that a page that only decodes downloads nothing else. */
const BUILDS = [
  {
    name: 'tensorpress',
    relaxed: 'tensorpress-relaxed',
    instance: 'js/engine/embind-instance.ts',
    worker: 'worker',
    entries: {
      index: 'js/index.ts',
      node: 'js/node.ts',
      cli: 'js/cli/main.ts',
      vite: 'js/vite.ts',
      page: 'js/page.ts',
    },
  },
  {
    name: 'decode',
    instance: 'js/engine/plain-instance.ts',
    worker: 'decode-worker',
    entries: { decode: 'js/decode.ts', transformers: 'js/transformers.ts', run: 'js/run.ts' },
  },
];

const MODULES = [
  'decode',
  ...['tensorpress', 'run', 'run-threads'].flatMap((name) => [name, `${name}-relaxed`]),
];

const textModule = (text) => `export default ${JSON.stringify(text)};\n`;

/** What js/engine/init.ts reads. It gzips almost as well as the bytes do, which base64 does not. */
function asText(bytes) {
  const digit = (value) => String.fromCharCode(35 + value);
  const textOf = (byte) => (byte < 88 ? '' : digit(87 + Math.floor(byte / 88))) + digit(byte % 88);
  return Array.from(bytes, textOf).join('');
}

/** The modules that js/engine/generated.d.ts declares. */
function generatedModules({ name, instance, worker, relaxed }, compiled) {
  const glue = (module) =>
    readFileSync(join(compiled, `${module}.js`), 'utf8').replace(`${module}.wasm`, '');
  if (relaxed && glue(relaxed) !== glue(name))
    fail(`${name} and ${relaxed} can't share their glue`);
  const load = (module) => `import('./${module}-wasm.js')`;
  const modules = {
    '#binary': `export const loadBinary = (relaxed) => ${relaxed ? `relaxed ? ${load(relaxed)} : ` : ''}${load(name)};`,
    '#runtime-binary': `export const loadRuntimeBinary = (relaxed) => relaxed ? ${load('run-relaxed')} : ${load('run')};
      export const loadThreadsBinary = (relaxed) => relaxed ? ${load('run-threads-relaxed')} : ${load('run-threads')};`,
    '#worker': `export const workerFile = './${worker}.js';
      export const startWebWorker = () => new Worker(new URL('./${worker}.js', import.meta.url), { type: 'module' });
      export const loadWorkerText = () => import('./${worker}-text.js');`,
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

export async function bundle(compiled) {
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(join(dist, 'licences'), { recursive: true });
  for (const [library, text] of licences())
    writeFileSync(join(dist, 'licences', `${library}.txt`), text);
  for (const name of BUNDLED_PACKAGES)
    copyFileSync(
      join(root, 'node_modules', name, 'LICENSE'),
      join(dist, 'licences', `${name.replace('@', '').replace('/', '-')}.txt`),
    );
  for (const one of BUILDS) {
    const { name, worker, entries } = one;
    const common = {
      absWorkingDir: root,
      bundle: true,
      format: 'esm',
      target: 'es2022',
      external: ['node:*', 'vite'],
      minify: !process.env.TENSORPRESS_DEBUG,
      plugins: [generatedModules(one, compiled)],
      lineLimit: 500, // Node prints the whole line of an uncaught error.
      logLevel: 'warning',
    };
    const workerSource = `js/${worker}.ts`;
    await build({
      ...common,
      entryPoints: { ...entries, [worker]: workerSource },
      outdir: dist,
      splitting: true,
      chunkNames: `${name}-[hash]`,
    });
    const alone = await build({ ...common, entryPoints: [workerSource], write: false });
    writeFileSync(join(dist, `${worker}-text.js`), textModule(alone.outputFiles[0].text));
    copyFileSync(join(compiled, `${name}.wasm`), join(dist, `${name}.wasm`));
  }
  for (const module of MODULES) {
    const text = asText(readFileSync(join(compiled, `${module}.wasm`)));
    writeFileSync(join(dist, `${module}-wasm.js`), textModule(text));
  }
}
