// Runs the recipes of docs/guide.md, as they are written there, in Chromium and from the tarball.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { after, test } from 'node:test';
import { compress } from '../../dist/index.js';
import { launch, openPage } from '../browser/browser.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { freshProject } from '../package/support.js';
import { ESRGAN, load, MINILM_ONNX, written } from './models.js';
import { hubFile, packageFile } from './resources.js';

const GUIDE = readFileSync(new URL('../../docs/guide.md', import.meta.url), 'utf8');
const imports = {
  'tensorpress/decode': '/dist/decode.js',
  'onnxruntime-web': '/peers/onnxruntime-web/dist/ort.wasm.min.mjs',
  'tf-itself': '/peers/@tensorflow/tfjs/dist/tf.fesm.js',
  'transformers-itself': '/peers/@huggingface/transformers/dist/transformers.js',
};
const folders = { '/dist/': freshProject().dist, '/peers/': packageFile('') };
const browser = await launch();
after(() => browser.close());

/** `use` turns what the recipe made into `output`. Only the files of `served` are there. */
async function outputOf(heading, use, served) {
  const [, recipe] = new RegExp(`### ${heading}\n[^]*?\`\`\`js\n([^]*?)\`\`\``).exec(GUIDE);
  const files = Object.fromEntries(
    Object.entries(served).map(([path, bytes]) => [`/${path}`, bytes]),
  );
  const server = await serve(
    {
      ...files,
      '/index.html': `${BLANK_PAGE}<script type="importmap">${JSON.stringify({ imports })}</script>`,
      '/recipe.js': `${recipe}\n${use}`,
    },
    folders,
  );
  const page = await openPage(browser, server.url);
  try {
    return await page.evaluate(async () => Array.from((await import('/recipe.js')).output));
  } finally {
    await page.close();
    server.close();
  }
}

async function assertSameOutputs(heading, use, model, plainOutput) {
  const packed = async (options) =>
    Object.fromEntries(
      Object.entries(await compress(model, options)).map(([path, bytes]) => [`${path}.tpz`, bytes]),
    );
  // With no .tpz to be found, createFetch gives the runtime the plain files.
  const expected = plainOutput ?? (await outputOf(heading, use, model));
  assert.deepEqual(await outputOf(heading, use, await packed()), expected);
  const lossy = await outputOf(heading, use, await packed({ bits: 7 }));
  const error =
    Math.hypot(...lossy.map((value, i) => value - expected[i])) / Math.hypot(...expected);
  assert.ok(error > 0 && error < 0.05, `relative error ${error}`);
}

test('onnxruntime-web, with external data too', async () => {
  const use = `const ids = new ort.Tensor('int64', [101n, 7592n, 102n], [1, 3]);
    const fill = (value) => new ort.Tensor('int64', [value, value, value], [1, 3]);
    export const output = (await session.run({ input_ids: ids, attention_mask: fill(1n), token_type_ids: fill(0n) })).last_hidden_state.data;`;
  const ort = await import('onnxruntime-web');
  const run = new (async () => {}).constructor(
    'ort',
    'session',
    use.replace('export const output =', 'return'),
  );
  const expected = Array.from(await run(ort, await ort.InferenceSession.create(load(MINILM_ONNX))));
  await assertSameOutputs('onnxruntime-web', use, { 'model.onnx': load(MINILM_ONNX) }, expected);
  await assertSameOutputs('ONNX with external data', use, load(written('external')), expected);
});

test('TF.js', async () => {
  // This ESRGAN has two layers of its own, which must be known before the recipe runs.
  const tf = `export * from 'tf-itself'; import * as tf from 'tf-itself';
    await tf.setBackend('cpu');
    const layer = (className, call, computeOutputShape = (shape) => shape) =>
      tf.serialization.registerClass(class extends tf.layers.Layer { static className = className; call = ([x]) => call(x); computeOutputShape = computeOutputShape; });
    layer('MultiplyBeta', (x) => tf.mul(x, 0.2));
    layer('PixelShuffle2x', (x) => tf.depthToSpace(x, 2), ([n, h, w]) => [n, h, w, 3]);`;
  imports['@tensorflow/tfjs'] = `data:text/javascript,${encodeURIComponent(tf)}`;
  await assertSameOutputs(
    'TF.js',
    'export const output = model.predict(tf.linspace(0, 1, 27).reshape([1, 3, 3, 3])).dataSync();',
    load(ESRGAN),
  );
});

test('transformers.js', async () => {
  const model = {};
  for (const name of [
    'config.json',
    'tokenizer.json',
    'tokenizer_config.json',
    'onnx/model.onnx',
  ]) {
    model[`models/minilm/${name}`] = readFileSync(await hubFile('Xenova/all-MiniLM-L6-v2', name));
  }
  // By default it would get its runtime from a CDN.
  imports['@huggingface/transformers'] =
    `data:text/javascript,${encodeURIComponent(`export * from 'transformers-itself'; import { env } from 'transformers-itself';
    env.backends.onnx.wasm.wasmPaths = location.origin + '/ort/';`)}`;
  folders['/ort/'] = dirname(
    createRequire(packageFile('@huggingface/transformers/package.json')).resolve('onnxruntime-web'),
  );
  await assertSameOutputs(
    'transformers.js',
    "export const output = (await embed('Hello', { pooling: 'mean' })).data;",
    model,
  );
});
