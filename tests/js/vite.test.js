import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, decompress } from 'tensorpress';
import tensorpress from 'tensorpress/vite';
import * as vite from 'vite';
import { initializer, node, onnxModel } from './onnx-builder.js';
import { assertBytes, fineTuned, noise, normal, safetensors, scratchFolder } from './support.js';

const weights = normal(250000);
const [first, second] = [weights, fineTuned(weights)].map((values) =>
  safetensors({ w: ['F32', [500, 500], values] }),
);

function projectFor(t) {
  const path = scratchFolder(t);
  mkdirSync(path('public/models'), { recursive: true });
  writeFileSync(path('index.html'), '<!doctype html>');
  writeFileSync(path('public/models/config.json'), '{}');
  writeFileSync(path('public/models/m.safetensors'), first);
  const logged = [];
  const customLogger = { ...vite.createLogger('silent'), info: (line) => logged.push(line) };
  const configWith = (rule) => ({
    root: path(),
    cacheDir: path('cache'),
    logLevel: 'silent',
    customLogger,
    plugins: [tensorpress({ include: 'models/**', ...rule })],
  });
  return { path, logged, configWith };
}

test('a build ships the .tpz, logs its size, caches it, and writes updates and parts', async (t) => {
  const { path, logged, configWith } = projectFor(t);
  for (const _ of [1, 2]) await vite.build(configWith({ bits: 4 }));
  assert.deepEqual(readdirSync(path('dist/models')).sort(), ['config.json', 'm.safetensors.tpz']);
  assertBytes(
    readFileSync(path('dist/models/m.safetensors.tpz')),
    await compress(first, { bits: 4 }),
  );
  assert.match(logged.join(), /models\/m\.safetensors: 1\.0+ MB .* 12\d/);
  assert.equal(readdirSync(path('cache/tensorpress')).length, 1);

  cpSync(path('dist'), path('released'), { recursive: true });
  writeFileSync(path('public/models/m.safetensors'), second);
  await vite.build(configWith({ bits: 4, base: 'released' }));
  const update = readdirSync(path('dist/models')).find((name) => name.includes('.from-'));
  assertBytes(
    await decompress(readFileSync(path('dist/models', update)), {
      base: readFileSync(path('released/models/m.safetensors.tpz')),
    }),
    await decompress(readFileSync(path('dist/models/m.safetensors.tpz'))),
  );
  await vite.build(configWith({ split: 5e5 }));
  assert.ok(readdirSync(path('dist/models')).includes('m.safetensors.tpz.1'));
  await assert.rejects(vite.build(configWith({ include: 'nothing/**' })), /matches no model/);
});

test("base: 'dist' keeps the update through later builds of the same model", async (t) => {
  const { path, configWith } = projectFor(t);
  const build = async () => {
    await vite.build(configWith({ bits: 4, base: 'dist' }));
    const names = readdirSync(path('dist/models')).sort();
    return names.map((name) => [name, readFileSync(path('dist/models', name))]);
  };
  assert.equal((await build()).length, 2);
  assert.equal((await build()).length, 2, 'there is no update from a version to itself');
  writeFileSync(path('public/models/m.safetensors'), second);
  const released = await build();
  assert.match(released[2][0], /\.from-/);
  assert.deepEqual(await build(), released);
});

test('a Hugging Face folder with its variants', async (t) => {
  const { path, configWith } = projectFor(t);
  const graph = (initializers, op) =>
    onnxModel({ nodes: [node(op, ['x', 'w'], ['y'])], initializers, shape: [0, 500] });
  mkdirSync(path('public/models/onnx'));
  const files = {
    'onnx/model.onnx': graph([initializer('w', [500, 500], weights)], 'MatMul'),
    'onnx/model_q4.onnx': graph([initializer('w', [5000], new Int8Array(5000))], 'MatMulNBits'),
    'pytorch_model.bin': noise(5000),
  };
  for (const [name, bytes] of Object.entries(files))
    writeFileSync(path('public/models', name), bytes);
  const shipped = async (rule) => {
    await vite.build(configWith({ bits: 4, ...rule }));
    return readdirSync(path('dist/models'), { recursive: true }).sort().join(' ');
  };
  assert.equal(await shipped(), 'config.json m.safetensors.tpz onnx onnx/model.onnx.tpz');
  assert.equal(await shipped({ dtype: 'fp32' }), 'config.json onnx onnx/model.onnx.tpz');
  await assert.rejects(shipped({ dtype: 'q8' }), /matches no q8 model/);
  await assert.rejects(shipped({ dtype: 'q4' }), /model_q4.*can't be compressed lossily/);
});

test('the dev server serves the same, and follows a change', async (t) => {
  const { path, configWith } = projectFor(t);
  const server = await (
    await vite.createServer({
      ...configWith({}),
      base: '/app/',
      server: { host: '127.0.0.1', port: 0 },
    })
  ).listen();
  t.after(() => server.close());
  const url = `${server.resolvedUrls.local[0]}models/m.safetensors`;
  assertBytes(await decompress(`${url}.tpz`), first);
  assert.equal((await fetch(url)).status, 404);
  writeFileSync(path('public/models/m.safetensors'), second);
  assertBytes(await decompress(`${url}.tpz`), second);
});
