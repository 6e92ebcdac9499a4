// The wait that a visitor has, with the runtime's download and start counted. The rival is the file
// that people ship, gzipped, on onnxruntime-web/wasm, which starts while the model downloads.
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { compress } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { MINILM_INT8, MINILM_ONNX, OCR, OCR_DETECTOR, VAD } from '../tests/interop/models.js';
import { here, packageFile } from '../tests/interop/resources.js';
import { clipsOf, whisperFolder } from '../tests/interop/whisper.js';
import { linkOf, serve } from '../tests/js/server.js';
import { against, verdict } from './measure.js';
import { inPlainPage, newProfile, removeProfile } from './plain-page.js';

const ROUNDS = 2;
const RUNTIME_FILES = ['ort-wasm-simd-threaded.mjs', 'ort-wasm-simd-threaded.wasm'];

const START_RIVAL = `ort.env.wasm.wasmPaths = '/';
  const started = ort.InferenceSession.create(new Uint8Array()).catch(() => {});`;

// The rival keeps its files as transformers.js does.
const OPEN = {
  ours: "const open = (path) => ort.InferenceSession.create(path + '.tpz', { cache: 'models' });",
  theirs: `${START_RIVAL}
    async function open(path) {
      const cache = await caches.open('models');
      const cached = await cache.match(path);
      const response = cached ?? (await fetch(path));
      if (!cached) stored.push(cache.put(path, response.clone()));
      const [bytes] = await Promise.all([response.arrayBuffer(), started]);
      return ort.InferenceSession.create(bytes);
    }`,
};

/** `models` holds each one's original, our options, its workload and the file that people ship. */
async function sessions(...models) {
  const files = { ours: {}, theirs: {} };
  for (const [i, [original, options, , shipped = original]] of models.entries()) {
    files.ours[`/${i}.onnx.tpz`] = await compress(readFileSync(original), options);
    files.theirs[`/${i}.onnx`] = readFileSync(shipped);
  }
  const code = (whose) => `import * as ort from 'onnxruntime-web/wasm';
    import { WORKLOADS } from './workloads.js';
    ${OPEN[whose]}
    await Promise.all(${JSON.stringify(models.map(([, , workload]) => workload))}.map(
      async (workload, i) => WORKLOADS[workload](ort, await open('/' + i + '.onnx'))()));`;
  return { files, code };
}

async function whisper() {
  const folder = await whisperFolder();
  const read = (names, nameOf = (name) => name) =>
    Object.fromEntries(
      names.map((name) => [`/models/whisper/${name}`, readFileSync(join(folder, nameOf(name)))]),
    );
  const graphs = ['encoder_model', 'decoder_model_merged'].map(
    (name) => `onnx/${name}_quantized.onnx`,
  );
  const settings = read(
    ['config', 'generation_config', 'preprocessor_config', 'tokenizer', 'tokenizer_config'].map(
      (name) => `${name}.json`,
    ),
  );
  const floats = read(graphs, (name) => name.replace('_quantized', ''));
  const packed = await compress(
    Object.fromEntries(Object.entries(floats).map(([path, bytes]) => [path.slice(1), bytes])),
    { targetBytes: 11.2e6, as: 'int8' },
  );
  const clip = readFileSync(
    join(await clipsOf('ljspeech', ['The cat sleeps on the warm window all day long.']), '000.wav'),
  );
  const setUp = {
    ours: "import { setUpTransformers } from 'tensorpress/transformers'; setUpTransformers(env);",
    theirs: `import * as ort from 'onnxruntime-web/wasm'; ${START_RIVAL}
      Object.assign(env, { allowLocalModels: true, allowRemoteModels: false });`,
  };
  const code = (whose) => `import { env, pipeline } from '@huggingface/transformers';
    ${setUp[whose]}
    const transcribe = await pipeline('automatic-speech-recognition', 'whisper', { dtype: 'q8' });
    // Without samples, a file of this size babbles. Both get the length of the right transcript.
    await transcribe('/clip.wav', { min_new_tokens: 12, max_new_tokens: 12 });`;
  const ours = Object.fromEntries(
    Object.entries(packed).map(([path, bytes]) => [`/${path}.tpz`, bytes]),
  );
  const shared = { ...settings, '/clip.wav': clip };
  return { files: { ours: { ...shared, ...ours }, theirs: { ...shared, ...read(graphs) } }, code };
}

async function siteOf({ files, code }, whose) {
  const runtime =
    whose === 'ours'
      ? join(root, 'dist/run.js')
      : packageFile('onnxruntime-web/dist/ort.wasm.min.mjs');
  const { outputFiles } = await build({
    stdin: { contents: `const stored = []; ${code(whose)} export { stored };`, resolveDir: here },
    alias: {
      'onnxruntime-web/wasm': runtime,
      'onnxruntime-web/webgpu': runtime,
      'tensorpress/transformers': join(root, 'dist/transformers.js'),
    },
    outdir: root,
    bundle: true,
    minify: true,
    splitting: true,
    format: 'esm',
    write: false,
    logLevel: 'error',
  });
  const all = [
    ...Object.entries(files[whose]),
    ...outputFiles.map(({ path, contents }) => [`/${relative(root, path)}`, contents]),
    ...(whose === 'ours' ? [] : RUNTIME_FILES).map((name) => [
      `/${name}`,
      readFileSync(packageFile(`onnxruntime-web/dist/${name}`)),
    ]),
  ];
  return serve(
    Object.fromEntries(
      all.map(([path, bytes]) => [path, path.endsWith('.tpz') ? bytes : gzipSync(bytes)]),
    ),
  );
}

/** Runs in the page. */
async function visit() {
  const start = performance.now();
  const { stored } = await import('/stdin.js');
  const end = performance.now();
  const downloads = performance
    .getEntriesByType('resource')
    .filter(({ name }) => name.includes('.onnx'));
  await Promise.all(stored);
  // The browser writes its caches a moment later.
  await new Promise((resolve) => setTimeout(resolve, 300));
  return {
    seconds: (end - start) / 1000,
    tail: end - Math.max(...downloads.map(({ responseEnd }) => responseEnd)),
  };
}

/** Each visit is in a new browser. Those after the first have its caches, and these `slowdowns`. */
async function visitsTo(server, megabits, slowdowns) {
  const link = linkOf((megabits * 1e6) / 8);
  server.quirks = (path) =>
    path in server.files &&
    !path.endsWith('.html') && {
      link,
      headers: {
        ...(!path.endsWith('.tpz') && { 'content-encoding': 'gzip' }),
        ...(/\.(m?js|wasm)$/.test(path) && { 'cache-control': 'max-age=86400' }),
      },
    };
  const profile = newProfile();
  const visits = [];
  for (const slowdown of [undefined, ...slowdowns]) {
    const measured = await inPlainPage(server, visit, undefined, { profile, slowdown });
    const bytes = server.log.reduce((total, { sent }) => total + sent, 0);
    if (visits.length > 0 && bytes > 1e5)
      throw new Error(`a cached visit downloaded ${bytes} bytes`);
    visits.push({ ...measured, bytes });
  }
  removeProfile(profile);
  return visits;
}

async function race(app, megabits, slowdowns = []) {
  const servers = [await siteOf(app, 'ours'), await siteOf(app, 'theirs')];
  const best = [[], []];
  for (let round = 0; round < ROUNDS; round++)
    for (const [whose, server] of servers.entries())
      for (const [i, one] of (await visitsTo(server, megabits, slowdowns)).entries())
        if (!(best[whose][i]?.seconds < one.seconds)) best[whose][i] = one;
  for (const server of servers) server.close();
  return best[0].map((ours, i) => [ours, best[1][i]]);
}

const rowOf = (what, target, [ours, theirs], { isCached, tailTarget = Infinity } = {}) => ({
  'first answer': what,
  'ours, s': ours.seconds.toFixed(2),
  'shipped, s': theirs.seconds.toFixed(2),
  sooner: against(theirs.seconds / ours.seconds, target),
  ...(!isCached && {
    'whole download, MB': [ours, theirs]
      .map(({ bytes }) => (bytes / 1e6).toFixed(2))
      .join(' against '),
    'ours after the last byte, ms': verdict(ours.tail.toFixed(0), ours.tail <= tailTarget),
  }),
});

const RACES = {
  async minilm() {
    const app = await sessions([
      MINILM_ONNX,
      { targetBytes: 10e6, as: 'int8' },
      'sentence',
      MINILM_INT8,
    ]);
    const [first, cached, slowed] = await race(app, 50, [undefined, 4]);
    return [
      rowOf('MiniLM at 50 Mbit/s', 2, first, { tailTarget: 100 }),
      rowOf('MiniLM from the cache', 2.5, cached, { isCached: true }),
      rowOf('the same, slowed 4×', 2.5, slowed, { isCached: true }),
    ];
  },
  async ocr() {
    const options = { bits: 6.5, as: 'int8' };
    const app = await sessions([OCR_DETECTOR, options, 'page'], [OCR, options, 'line']);
    return [rowOf('both OCR models at 10 Mbit/s', 5, ...(await race(app, 10)))];
  },
  vad: async () => [
    rowOf(
      'Silero VAD at 10 Mbit/s',
      6,
      ...(await race(await sessions([VAD, { bits: 7 }, 'speech']), 10)),
    ),
  ],
  whisper: async () => [
    rowOf(
      'Whisper-tiny in transformers.js at 50 Mbit/s',
      2.2,
      ...(await race(await whisper(), 50)),
    ),
  ],
};

export default async function ({ only = '' }) {
  const rows = [];
  for (const [name, run] of Object.entries(RACES))
    if (name.match(only)) rows.push(...(await run()));
  return [{ title: 'From an empty page to the first answer', rows }];
}
