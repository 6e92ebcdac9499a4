// transformers.js 3 and 4, from the tarball, with the requests and the bytes counted.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { compress } from '../../dist/index.js';
import { launch, openPage } from '../browser/browser.js';
import { blocksOf } from '../js/manual.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { freshProject } from '../package/support.js';
import { dot, embed, minilmFiles } from './minilm.js';
import { packageFile } from './resources.js';

const TEXT = 'A cat sleeps on the windowsill.';
const { folder, dist } = freshProject();
const { 'onnx/model.onnx': original, ...small } = await minilmFiles();
const packed = await compress(original, { bits: 5, as: 'int8' });
const files = { ...small, 'onnx/model_quantized.onnx.tpz': packed };
const [expected] = await embed(ort, original, [TEXT]);
const browser = await launch();
after(() => browser.close());

/** The manual's recipe, as the q8 file and with a progress bar. It leaves its `result`. */
const recipe = (transformers, ours, models) =>
  `${blocksOf('docs/loading.md', 'js').find((code) => code.includes('setUpTransformers'))}
  const result = { progress, embedding: [...(await embed('${TEXT}', { pooling: 'mean', normalize: true })).data] };`
    .replace('@huggingface/transformers', transformers)
    .replace('tensorpress/transformers', ours)
    .replace(
      "setUpTransformers(env, { models: '/models/' });",
      `const progress = [];
      if (globalThis.location) env.backends.onnx.wasm.wasmPaths = location.origin + '/ort/';
      setUpTransformers(env, { models: '${models}' });`,
    )
    .replace(
      "dtype: 'fp32'",
      "dtype: 'q8', progress_callback: (event) => event.status === 'progress' && /onnx/.test(event.file) && progress.push(event.progress)",
    );

function assertEmbeds({ embedding, progress }, fewestSteps = 5) {
  assert.ok(dot(expected, embedding) > 0.99);
  assert.ok(progress.length >= fewestSteps && progress.at(-1) === 100, `progress: ${progress}`);
}

for (const name of ['transformers-3', '@huggingface/transformers']) {
  test(`${name}: one download and no 404 in a page, and then none, offline and in a worker`, async (t) => {
    const script = recipe(
      `/peers/${name}/dist/transformers.js`,
      '/dist/transformers.js',
      '/models/',
    );
    const server = await serve(
      {
        ...Object.fromEntries(
          Object.entries(files).map(([path, bytes]) => [`/models/minilm/${path}`, bytes]),
        ),
        '/index.html': BLANK_PAGE,
        '/page.js': `${script} export default result;`,
        '/worker.js': `${script} postMessage(result);`,
      },
      {
        '/dist/': dist,
        '/peers/': packageFile(''),
        '/ort/': dirname(
          createRequire(packageFile(`${name}/package.json`)).resolve('onnxruntime-web'),
        ),
      },
    );
    t.after(server.close);
    const page = await openPage(browser, server.url);
    const inPage = () =>
      page.reload().then(() => page.evaluate(async () => (await import('/page.js')).default));
    const takeRequests = () =>
      server.log.splice(0).filter(({ path }) => path.startsWith('/models/'));
    const modelBytes = (requests) =>
      requests.reduce((total, { path, sent }) => total + (path.includes('.onnx') ? sent : 0), 0);

    assertEmbeds(await inPage());
    const first = takeRequests();
    assert.deepEqual(
      first.filter(({ status }) => !status).map(({ path }) => path),
      [],
    );
    assert.ok(
      first.length <= 5 && modelBytes(first) <= packed.length + 512,
      first.map(({ path }) => path).join(),
    );

    const inWorker = () =>
      new Promise((resolve, reject) => {
        const worker = new Worker('/worker.js', { type: 'module' });
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      });
    assertEmbeds(await page.evaluate(inWorker));
    assert.ok(modelBytes(takeRequests()) < 100);
    server.quirks = (path) => path.startsWith('/models/') && { drop: true };
    assertEmbeds(await inPage());
    await page.close();
  });

  test(`${name}: from a folder in Node`, () => {
    mkdirSync(join(folder, 'models/minilm/onnx'), { recursive: true });
    for (const [path, bytes] of Object.entries(files))
      writeFileSync(join(folder, 'models/minilm', path), bytes);
    const script = recipe(
      packageFile(`${name}/dist/transformers.node.mjs`),
      'tensorpress/transformers',
      'models',
    );
    writeFileSync(join(folder, 'main.mjs'), `${script} console.log(JSON.stringify(result));`);
    assertEmbeds(JSON.parse(execFileSync(process.execPath, ['main.mjs'], { cwd: folder })), 1);
  });
}
