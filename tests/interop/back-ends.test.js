// Wherever an original runs right, what each target makes of it must too.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { after, test } from 'node:test';
import { launch, openPage, WEBGPU_IN_SOFTWARE } from '../browser/browser.js';
import { runAll } from '../js/networks.js';
import { serve } from '../js/server.js';
import { checkBackEnd } from './back-end.js';
import { packageFile } from './resources.js';

const WEB = {
  newest: 'onnxruntime-web',
  oldest: 'onnxruntime-web-oldest',
  'that of transformers.js 3': 'transformers-3/node_modules/onnxruntime-web',
};
// Each new shape compiles shaders, which is slow in software.
const ON_GPU = /two layers|no block divides|one input|padded|without a mask|lengths/;
const OLDEST_NODE = 'transformers-3/node_modules/onnxruntime-node';

test('the oldest versions here are those that package.json states', () => {
  const manifest = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const { peerDependencies } = manifest(new URL('../../package.json', import.meta.url));
  for (const folder of [WEB.oldest, OLDEST_NODE, 'transformers-3']) {
    const { name, version } = manifest(packageFile(`${folder}/package.json`));
    assert.equal(peerDependencies[name].split(' ')[0], `>=${version}`);
  }
});

const server = await serve({}, { '/packages/': packageFile('') });
const browser = await launch(WEBGPU_IN_SOFTWARE);
after(async () => {
  await browser.close();
  server.close();
});

/** Runs in the page. */
async function runInPage({ script, provider, runs }) {
  const ort = await import(script);
  const model = new Uint8Array(await (await fetch('/model')).arrayBuffer());
  const options = { executionProviders: [provider], logSeverityLevel: 3 };
  const session = await ort.InferenceSession.create(model, options);
  const results = [];
  for (const feeds of runs) {
    const tensors = Object.entries(feeds).map(([name, { type, data, dims }]) => [
      name,
      new ort.Tensor(type, data, dims),
    ]);
    results.push({ y: { data: (await session.run(Object.fromEntries(tensors))).y.data } });
  }
  await session.release();
  return results;
}

for (const [version, folder] of Object.entries(WEB)) {
  const backEnds = [
    ['wasm', 'ort.min.mjs', 'wasm'],
    ...(folder.startsWith('transformers')
      ? []
      : [['WebGPU through JSEP', 'ort.all.min.mjs', 'webgpu']]),
    ...(version === 'newest' ? [['native WebGPU', 'ort.webgpu.min.mjs', 'webgpu']] : []),
  ];
  for (const [name, file, provider] of backEnds) {
    test(`onnxruntime-web, ${version}: ${name}`, async () => {
      let page = await openPage(browser, server.url);
      async function run(model, runs) {
        server.files['/model'] = model;
        const script = `/packages/${folder}/dist/${file}`;
        return page.evaluate(runInPage, { script, provider, runs }).catch(async (error) => {
          // A run that fails on the GPU spoils the later ones.
          await page.context().close();
          page = await openPage(browser, server.url);
          throw error;
        });
      }
      // The adapter in software has no half precision, and JSEP's attention takes no mask.
      const isGpu = provider === 'webgpu';
      await checkBackEnd(run, isGpu ? { hasHalves: false, only: ON_GPU, fewestGraphs: 5 } : {});
      await page.context().close();
    });
  }
}

// Two versions of its native library clash in one process, so the oldest has a file of its own.
test('onnxruntime-node', async () => {
  const ort = createRequire(import.meta.url)('onnxruntime-node');
  await checkBackEnd((model, runs) => runAll(ort, model, runs));
});
