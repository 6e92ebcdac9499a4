// tensorpress/run from the tarball, with no settings, wherever JavaScript runs.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import * as esbuild from 'esbuild';
import * as ort from 'onnxruntime-web';
import { compress, decompress } from 'tensorpress';
import * as vite from 'vite';
import { root } from '../../scripts/shell.js';
import {
  inFirefox,
  launch,
  loadExtension,
  openPage,
  WEBGPU_IN_SOFTWARE,
} from '../browser/browser.js';
import { packageFile } from '../interop/resources.js';
import { blocksOf } from '../js/manual.js';
import { correlatedSamples, twoLayers } from '../js/networks.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { freshProject } from './support.js';

const { folder, dist } = freshProject();
const write = (path, content) => writeFileSync(join(folder, path), content);
const packed = await compress(readFileSync(join(root, 'sample/fashion.onnx')), { bits: 5 });

const PICTURE = "new ort.Tensor('uint8', new Uint8Array(784).map((_, i) => 7 * i), [1, 28, 28])";
const APP = `import * as ort from 'tensorpress/run';
  async function answer(model = '/model.onnx.tpz') {
    const session = await ort.InferenceSession.create(model);
    return [...(await session.run({ pictures: ${PICTURE} })).logits.data];
  }`;
const peer = await ort.InferenceSession.create(await decompress(packed));
const { logits } = await peer.run({ pictures: new Function('ort', `return ${PICTURE}`)(ort) });

function assertRight(actual) {
  assert.equal(actual.length, 10, String(actual));
  assert.ok(
    logits.data.every((value, i) => Math.abs(value - actual[i]) < 2e-3),
    String(actual),
  );
}

mkdirSync(join(folder, 'public'));
write('public/model.onnx.tpz', packed);
write(
  'public/manifest.json',
  JSON.stringify({
    manifest_version: 3,
    name: 'Classifier',
    version: '1',
    background: { service_worker: 'background.js', type: 'module' },
    content_security_policy: { extension_pages: "script-src 'self' 'wasm-unsafe-eval'" },
  }),
);
write('index.html', `${BLANK_PAGE}<script type="module" src="/main.js"></script>`);
write('main.js', `${APP} globalThis.answer = answer;`);
write(
  'background.js',
  `${APP} globalThis.answer = answer;
  addEventListener('message', ({ ports }) => answer().catch(String).then((result) => ports[0].postMessage(result)));`,
);
const buildSite = (outDir, ...entries) =>
  vite.build({
    root: folder,
    logLevel: 'error',
    build: {
      outDir,
      rollupOptions: {
        input: entries.map((entry) => join(folder, entry)),
        output: { entryFileNames: '[name].js' },
      },
    },
  });
await buildSite('page', 'index.html');
await buildSite('all', 'index.html', 'background.js');

const browser = await launch();
after(() => browser.close());

async function site(t, name, headers) {
  const server = await serve(
    {},
    { '/': join(folder, name), '/dist/': dist, '/peers/': packageFile('') },
  );
  t.after(server.close);
  delete server.files['/index.html'];
  server.quirks = () => ({ headers });
  return server;
}

test('a Vite page downloads at most 250 kB for it, and it works under a strict CSP', async (t) => {
  const server = await site(t, 'page', {
    'content-security-policy': "default-src 'self' 'wasm-unsafe-eval'",
  });
  assertRight(await (await openPage(browser, server.url)).evaluate(() => globalThis.answer()));
  const scripts = server.log.filter(({ path }) => path.endsWith('.js'));
  const bytes = scripts.reduce(
    (total, { path }) => total + gzipSync(readFileSync(join(folder, 'page', path))).length,
    0,
  );
  t.diagnostic(`${bytes} bytes in ${scripts.length} files`);
  assert.ok(bytes <= 250e3, `${bytes} bytes`);
});

test('in a worker and in a service worker', async (t) => {
  const page = await openPage(browser, (await site(t, 'all')).url);
  for (const kind of ['worker', 'service worker']) {
    const logitsOf = async (kind) => {
      if (kind !== 'worker')
        await navigator.serviceWorker.register('/background.js', { type: 'module' });
      const worker =
        kind === 'worker'
          ? new Worker('/background.js', { type: 'module' })
          : (await navigator.serviceWorker.ready).active;
      const { port1, port2 } = new MessageChannel();
      worker.postMessage('', [port2]);
      return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
    };
    assertRight(await page.evaluate(logitsOf, kind));
  }
});

test('in Firefox', async (t) =>
  assertRight(
    await inFirefox(await site(t, 'page'), "await import('/index.js').then(() => answer())"),
  ));

test('in the page and the service worker of a Manifest V3 extension', async (t) => {
  const { page, worker } = await loadExtension(t, join(folder, 'all'));
  await page.goto(worker.url().replace('background.js', 'index.html'));
  for (const place of [page, worker]) assertRight(await place.evaluate(() => globalThis.answer()));
});

test('in workerd, which compiles no wasm from bytes', async () => {
  write(
    'edge.js',
    `${APP} import model from 'model';
    export default { test: async () => console.log(JSON.stringify(await answer(model))) };`,
  );
  const { metafile } = await esbuild.build({
    absWorkingDir: folder,
    entryPoints: ['edge.js'],
    outfile: 'edge/main.js',
    bundle: true,
    format: 'esm',
    conditions: ['workerd'],
    external: ['model'],
    loader: { '.wasm': 'copy' },
    metafile: true,
  });
  const modules = Object.keys(metafile.outputs).filter((path) => path.endsWith('.wasm'));
  write(
    'edge.capnp',
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [(name = "main", worker = (compatibilityDate = "2026-01-01", modules = [
      (name = "main.js", esModule = embed "edge/main.js"),
      ${modules.map((path) => `(name = "${basename(path)}", wasm = embed "${path}"),`).join('')}
      (name = "model", data = embed "public/model.onnx.tpz")]))]);`,
  );
  const { stdout, stderr } = spawnSync(packageFile('.bin/workerd'), ['test', 'edge.capnp'], {
    cwd: folder,
    encoding: 'utf8',
  });
  const [printed] = /\[-?\d.*\]/.exec(stdout) ?? assert.fail(stderr);
  assertRight(JSON.parse(printed));
});

test("the manual's recipe takes WebGPU where there is a GPU, and only there", async (t) => {
  const imports = {
    'tensorpress/decode': '/dist/decode.js',
    'tensorpress/run': '/dist/run.js',
    'onnxruntime-web/webgpu': '/peers/onnxruntime-web/dist/ort.webgpu.min.mjs',
  };
  const recipe = blocksOf('docs/runtime.md', 'js').find((code) => code.includes('hasGpu'));
  const withGpu = await launch(WEBGPU_IN_SOFTWARE);
  t.after(() => withGpu.close());
  for (const one of [browser, withGpu]) {
    const server = await site(t, 'page');
    Object.assign(server.files, {
      '/index.html': `${BLANK_PAGE}<script type="importmap">${JSON.stringify({ imports })}</script>`,
      '/recipe.js': `${recipe} export default [...(await session.run({ pictures: ${PICTURE} })).logits.data];`,
    });
    assertRight(
      await (await openPage(one, server.url)).evaluate(
        async () => (await import('/recipe.js')).default,
      ),
    );
    assert.equal(
      server.log.some(({ path }) => path.includes('onnxruntime')),
      one === withGpu,
    );
  }
});

test('a lone graph is calibrated, matched, checked and run with nothing else installed', async () => {
  const model = twoLayers();
  write('model.onnx', model);
  write('model_quantized.onnx', await decompress(await compress(model, { bits: 5, as: 'int8' })));
  const lineOf = ({ x }) =>
    JSON.stringify({
      x: Array.from({ length: x.dims[0] }, (_, row) => [
        ...x.data.subarray(128 * row, 128 * row + 128),
      ]),
    });
  write('samples.jsonl', correlatedSamples(48).map(lineOf).join('\n'));
  const npx = (line) =>
    String(
      execFileSync('npx', ['tensorpress', ...line.split(' ')], { cwd: folder, stdio: 'pipe' }),
    );
  assert.match(
    npx('compress model.onnx --calibrate samples.jsonl --match model_quantized.onnx --as int8'),
    /It runs on tensorpress\/run\. A visitor downloads \d/,
  );
  assert.match(
    npx('check model.onnx model.onnx.tpz --match model_quantized.onnx --samples samples.jsonl'),
    /relative error/,
  );
  assert.match(npx('run model.onnx.tpz --profile'), /DynamicQuantizeMatMul/);
});
