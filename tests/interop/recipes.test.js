// Runs the recipes of docs/loading.md, as they are written there, in Chromium and from the tarball.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { compress } from '../../dist/index.js';
import { launch, openPage } from '../browser/browser.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { freshProject } from '../package/support.js';
import { ESRGAN, HANDS, load, MINILM_ONNX, written } from './models.js';
import { madeBy, packageFile } from './resources.js';

const MANUAL = readFileSync(new URL('../../docs/loading.md', import.meta.url), 'utf8');
const imports = {
  'tensorpress/decode': '/dist/decode.js',
  'onnxruntime-web': '/peers/onnxruntime-web/dist/ort.wasm.min.mjs',
  'tf-itself': '/peers/@tensorflow/tfjs/dist/tf.fesm.js',
  '@litertjs/core': '/peers/@litertjs/core/dist/index.js',
  '@litertjs/wasm-utils': '/peers/@litertjs/wasm-utils/dist/index.js',
  '@wllama/wllama': '/peers/@wllama/wllama/esm/index.js',
};
const folders = {
  '/dist/': freshProject().dist,
  '/peers/': packageFile(''),
  '/litert/': packageFile('@litertjs/core/wasm'),
  '/wllama/': packageFile('@wllama/wllama/esm/wasm'),
};
const browser = await launch();
after(() => browser.close());

/** `use` turns what the recipe made into `output`. Only the files of `served` are there. */
async function outputOf(heading, use, served) {
  const [, recipe] = new RegExp(`### ${heading}\n[^]*?\`\`\`js\n([^]*?)\`\`\``).exec(MANUAL);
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

async function assertSameOutputs(heading, use, model, { plainOutput, bits = 7 } = {}) {
  const packed = async (options) =>
    Object.fromEntries(
      Object.entries(await compress(model, options)).map(([path, bytes]) => [`${path}.tpz`, bytes]),
    );
  const expected = await outputOf(heading, use, await packed());
  if (plainOutput) assert.deepEqual(expected, plainOutput);
  const lossy = await outputOf(heading, use, await packed({ bits }));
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
  for (const heading of ['onnxruntime-web', "The runtime's own start"])
    await assertSameOutputs(
      heading,
      use,
      { 'model.onnx': load(MINILM_ONNX) },
      { plainOutput: expected },
    );
  await assertSameOutputs('ONNX with external data', use, load(written('external')), {
    plainOutput: expected,
  });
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
  const use =
    'export const output = model.predict(tf.linspace(0, 1, 27).reshape([1, 3, 3, 3])).dataSync();';
  // With no .tpz to be found, createFetch gives the runtime the plain files.
  await assertSameOutputs('TF.js', use, load(ESRGAN), {
    plainOutput: await outputOf('TF.js', use, load(ESRGAN)),
  });
});

test('LiteRT.js', async () => {
  const use = `import { Tensor } from '@litertjs/core';
    const picture = new Float32Array(224 * 224 * 3).map((_, i) => (1 + Math.sin(i / 700) * Math.cos((i % 672) / 90)) / 2);
    const [landmarks] = await model.run(new Tensor(picture, [1, 224, 224, 3]));
    export const output = await landmarks.data();`;
  await assertSameOutputs('LiteRT.js', use, { 'model.tflite': load(HANDS) }, { bits: 9 });
});

test('wllama', async () => {
  const use = `const { choices } = await wllama.createCompletion({ prompt: 'abc', max_tokens: 12, temperature: 0 });
    export const output = choices[0].text;`;
  const model = load(`${madeBy('tiny_llama')}/model.gguf`);
  const [exact, lossy] = [await compress(model), await compress(model, { bits: 10 })];
  assert.ok(lossy.length < 0.5 * exact.length);
  const expected = await outputOf('wllama', use, { 'model.gguf.tpz': exact });
  assert.ok(new Set(expected).size > 3);
  assert.deepEqual(await outputOf('wllama', use, { 'model.gguf.tpz': lossy }), expected);
});
