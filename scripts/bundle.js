// Bundles js/ and the compiled modules into dist/.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { generatedModules } from './generated-modules.js';
import { root } from './shell.js';
import { licences } from './toolchain.js';

const dist = join(root, 'dist');

const BUNDLED_PACKAGES = [
  '@noble/hashes',
  '@audio/decode-wav',
  'wavefile',
  'csv-parse',
  'commander',
  '@huggingface/tokenizers',
];

const PLAIN_INSTANCE = 'js/engine/plain-instance.ts';

// The builds share no code, so that a page that only decodes and runs downloads nothing else.
const SMALL = {
  name: 'decode',
  instance: PLAIN_INSTANCE,
  worker: 'decode-worker',
  entries: { decode: 'js/decode.ts', transformers: 'js/transformers.ts', run: 'js/run.ts' },
};
const FULL = {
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
};
/** By their conditions in package.json, with what each host's bundler wants after ".wasm". */
const EDGE_HOSTS = { workerd: '', 'edge-light': '?module' };

const MODULES = [
  'decode',
  ...['tensorpress', 'run', 'run-threads'].flatMap((name) => [name, `${name}-relaxed`]),
];

const textModule = (text) => `export default ${JSON.stringify(text)};\n`;

/** What js/engine/carried.ts reads. It gzips almost as well as the bytes do, which base64 does not. */
function asText(bytes) {
  const digit = (value) => String.fromCharCode(35 + value);
  const textOf = (byte) => (byte < 88 ? '' : digit(87 + Math.floor(byte / 88))) + digit(byte % 88);
  return Array.from(bytes, textOf).join('');
}

const optionsFor = (one, compiled, runtimeBytes) => ({
  absWorkingDir: root,
  bundle: true,
  format: 'esm',
  target: 'es2022',
  external: ['node:*', 'vite'],
  minify: !process.env.TENSORPRESS_DEBUG,
  plugins: [generatedModules(one, compiled, runtimeBytes)],
  lineLimit: 500, // Node prints the whole line of an uncaught error.
  logLevel: 'warning',
});

/** Returns what it wrote, as esbuild describes that. */
async function writeEntries(one, compiled, runtimeBytes) {
  const { name, worker, entries } = one;
  const options = optionsFor(one, compiled, runtimeBytes);
  const workerSource = `js/${worker}.ts`;
  const alone = await build({ ...options, entryPoints: [workerSource], write: false });
  writeFileSync(join(dist, `${worker}-text.js`), textModule(alone.outputFiles[0].text));
  const { metafile } = await build({
    ...options,
    entryPoints: { ...entries, [worker]: workerSource },
    outdir: dist,
    splitting: true,
    chunkNames: `${name}-[hash]`,
    metafile: true,
  });
  return metafile.outputs;
}

/** All that a page gets to run a .tpz, gzipped. */
function runtimeBytesIn(outputs) {
  const files = new Set(['dist/run.js', 'dist/decode-worker.js']);
  for (const file of files)
    for (const { path, kind } of outputs[file].imports)
      if (kind === 'import-statement') files.add(path);
  return [...files, 'dist/decode-wasm.js', 'dist/run-relaxed-wasm.js'].reduce(
    (total, file) => total + gzipSync(readFileSync(join(root, file))).length,
    0,
  );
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
  for (const module of MODULES) {
    const text = asText(readFileSync(join(compiled, `${module}.wasm`)));
    writeFileSync(join(dist, `${module}-wasm.js`), textModule(text));
  }
  for (const module of ['tensorpress', 'decode', 'run'])
    copyFileSync(join(compiled, `${module}.wasm`), join(dist, `${module}.wasm`));
  await writeEntries(FULL, compiled, runtimeBytesIn(await writeEntries(SMALL, compiled)));
  for (const [host, wasmSuffix] of Object.entries(EDGE_HOSTS)) {
    const options = optionsFor({ instance: PLAIN_INSTANCE, wasmSuffix }, compiled);
    await build({ ...options, entryPoints: ['js/run.ts'], outfile: join(dist, `run-${host}.js`) });
  }
}
