// transformers.js 3 and 4, from the tarball, with the requests and the bytes counted.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { compress, decompress } from '../../dist/index.js';
import { inFirefox, launch, openPage } from '../browser/browser.js';
import { blocksOf } from '../js/manual.js';
import { serve } from '../js/server.js';
import { freshProject } from '../package/support.js';
import { dot, embed, minilmFiles } from './minilm.js';
import { packageFile } from './resources.js';

const TEXT = 'A cat sleeps on the windowsill.';
const { folder, dist } = freshProject();
const { 'onnx/model.onnx': original, ...small } = await minilmFiles();
const packed = await compress(original, { bits: 5, as: 'int8' });
const plain = await decompress(packed);
const coarser = await compress(original, { bits: 3.5, as: 'int8' });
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

const serveModels = (name, more) =>
  serve(
    {
      ...Object.fromEntries([
        ...Object.entries(files).map(([path, bytes]) => [`/models/minilm/${path}`, bytes]),
        ...Object.entries({ ...small, 'onnx/model.onnx': plain }).map(([path, bytes]) => [
          `/models/plain/${path}`,
          bytes,
        ]),
      ]),
      ...more,
    },
    {
      '/dist/': dist,
      '/peers/': packageFile(''),
      '/ort/': dirname(
        createRequire(packageFile(`${name}/package.json`)).resolve('onnxruntime-web'),
      ),
    },
  );

async function inPage([name, model, options, revalidate]) {
  const { env, pipeline } = await import(`/peers/${name}/dist/transformers.js`);
  const { setUpTransformers } = await import('/dist/transformers.js');
  const result = { progress: [] };
  env.backends.onnx.wasm.wasmPaths = `${location.origin}/ort/`;
  setUpTransformers(env, {
    revalidate,
    onProgress: (travelled) => Object.assign(result, { travelled }),
  });
  const embed = await pipeline('feature-extraction', model, {
    ...options,
    progress_callback: ({ status, file, progress }) =>
      status === 'progress' && /onnx/.test(file) && result.progress.push(progress),
  });
  const { data } = await embed('A cat sleeps on the windowsill.', {
    pooling: 'mean',
    normalize: true,
  });
  return { ...result, embedding: [...data] };
}

test('ModelRegistry tells the truth about the cache and the host', async (t) => {
  const name = '@huggingface/transformers';
  const server = await serveModels(name);
  t.after(server.close);
  const page = await openPage(browser, server.url);
  const ask = async (method, ...args) => {
    await page.reload();
    return page.evaluate(
      async ([method, args]) => {
        const { env, ModelRegistry } = await import(
          '/peers/@huggingface/transformers/dist/transformers.js'
        );
        (await import('/dist/transformers.js')).setUpTransformers(env);
        return ModelRegistry[method](...args);
      },
      [method, args],
    );
  };
  const isCached = (dtype) => ask('is_cached', 'minilm', { dtype });
  assert.deepEqual(await ask('get_available_dtypes', 'minilm'), ['q8']);
  assert.equal(await isCached('q8'), false);
  await page.evaluate(inPage, [name, 'minilm', { dtype: 'q8' }]);
  assert.deepEqual([await isCached('q8'), await isCached('fp32')], [true, false]);
  assert.equal((await ask('clear_cache', 'minilm', { dtype: 'q8' })).filesDeleted, 4);
  assert.equal(await isCached('q8'), false);
});

for (const name of ['transformers-3', '@huggingface/transformers']) {
  test(`${name}: one download and no 404 in a page, and then none, offline and in a worker`, async (t) => {
    const script = recipe(
      `/peers/${name}/dist/transformers.js`,
      '/dist/transformers.js',
      '/models/',
    );
    const server = await serveModels(name, {
      '/page.js': `${script} export default result;`,
      '/worker.js': `${script} postMessage(result);`,
    });
    t.after(server.close);
    const page = await openPage(browser, server.url);
    const loadPage = () =>
      page.reload().then(() => page.evaluate(async () => (await import('/page.js')).default));
    const takeRequests = () =>
      server.log.splice(0).filter(({ path }) => path.startsWith('/models/'));
    const modelBytes = (requests) =>
      requests.reduce((total, { path, sent }) => total + (path.includes('.onnx') ? sent : 0), 0);

    assertEmbeds(await loadPage());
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
    assertEmbeds(await loadPage());
    await page.close();
  });

  test(`${name}: local_files_only, a plain model, a wrong dtype, revalidate and progress`, async (t) => {
    const server = await serveModels(name);
    t.after(server.close);
    const page = await openPage(browser, server.url);
    const visit = async (...args) => {
      await page.reload();
      server.log = [];
      return page.evaluate(inPage, [name, ...args]);
    };
    const requests = () => server.log.filter(({ path }) => path.startsWith('/models/'));
    const local = await visit('minilm', { dtype: 'q8', local_files_only: true });
    assert.deepEqual(local.travelled, { done: packed.length, total: packed.length });
    await visit('plain', { dtype: 'fp32' });
    for (const [model, dtype] of [
      ['minilm', 'q8'],
      ['plain', 'fp32'],
    ]) {
      assert.ok(dot(expected, (await visit(model, { dtype }, 'never')).embedding) > 0.99);
      assert.deepEqual(requests(), []);
    }
    await assert.rejects(
      visit('minilm', { dtype: 'q4' }),
      /model_q4\.onnx.* the dtypes that exist are q8$/m,
    );

    server.files['/models/minilm/onnx/model_quantized.onnx.tpz'] = coarser;
    const renewed = await visit('minilm', { dtype: 'q8' });
    assert.ok(dot(expected, renewed.embedding) < dot(expected, local.embedding) - 0.001);
    server.quirks = (path) => path.startsWith('/models/') && { hang: true };
    const silent = await visit('minilm', { dtype: 'q8' });
    assert.deepEqual(silent.embedding, renewed.embedding);
    // A second wait would take as long as the first.
    const asked = requests().map(({ at }) => at);
    assert.equal(asked.filter((at, i) => at - asked[i - 1] > 2900).length, 1);
  });

  test(`${name}: progress in Firefox, and then the cache`, async (t) => {
    const server = await serveModels(name);
    t.after(server.close);
    server.quirks = (path) => path.endsWith('.tpz') && { bytesPerSecond: 2e7 };
    const visit = `(${inPage})(${JSON.stringify([name, 'minilm', { dtype: 'q8' }])})`;
    const [first, second] = await inFirefox(server, `[await ${visit}, await ${visit}]`);
    assertEmbeds(first);
    assert.deepEqual(second.embedding, first.embedding);
    assert.equal(server.log.filter(({ path, sent }) => /tpz/.test(path) && sent > 512).length, 1);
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
