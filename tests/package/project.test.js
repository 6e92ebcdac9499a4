// The guide's project with Vite and transformers.js, word for word: from a text file to an embedding.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { launch, openPage } from '../browser/browser.js';
import { dot, embed, minilmFiles, sentences } from '../interop/minilm.js';
import { importPeer } from '../interop/resources.js';
import { serve } from '../js/server.js';
import { scratchFolder } from '../js/support.js';
import { pack } from './support.js';

const [section] = /## A project with Vite.*?(?=With another bundler)/s.exec(
  readFileSync(new URL('../../docs/guide.md', import.meta.url), 'utf8'),
);

test("the guide's project", async (t) => {
  const path = scratchFolder(t);
  // Else onnxruntime-node downloads its libraries for CUDA.
  const env = { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'skip' };
  const run = (command) => execSync(command, { cwd: path(), env, encoding: 'utf8', stdio: 'pipe' });
  const files = await minilmFiles();
  mkdirSync(path('public/models/minilm/onnx'), { recursive: true });
  for (const [name, bytes] of Object.entries(files))
    writeFileSync(path('public/models/minilm', name), bytes);
  writeFileSync(path('package.json'), '{ "private": true, "type": "module" }');
  writeFileSync(path('sentences.txt'), sentences('noun', 200).join('\n'));
  writeFileSync(path('others.txt'), sentences('verb', 30).join('\n'));
  for (const [, command] of section.matchAll(/```sh\n(.*)\n```/g))
    run(command.replace('install tensorpress', `install '${pack(path())}'`));
  for (const [, name, text] of section.matchAll(/Write `(\S*)`:\n\n```\w+\n(.*?)```/gs))
    writeFileSync(path(name), text);
  assert.match(run('npx vite build'), /model\.onnx: 90\.39 MB .* relative error 0\.[12]/);
  assert.deepEqual(readdirSync(path('dist/models/minilm/onnx')), ['model.onnx.tpz']);
  assert.ok(statSync(path('dist/models/minilm/onnx/model.onnx.tpz')).size < 10.2e6);

  const server = await serve({}, { '/': path('dist') });
  delete server.files['/index.html'];
  const browser = await launch();
  t.after(() => browser.close().then(server.close));
  const page = await openPage(browser, 'about:blank');
  // transformers.js gets its runtime from a CDN.
  const runtime = dirname(
    createRequire(path('node_modules/@huggingface/transformers/')).resolve('onnxruntime-web'),
  );
  await page
    .context()
    .route('https://**/*', (route) =>
      route.fulfill({ path: join(runtime, basename(route.request().url())) }),
    );
  await page.goto(server.url);
  const embedding = (await page.textContent('output:not(:empty)', { timeout: 120000 }))
    .split(' ')
    .map(Number);
  const [expected] = await embed(await importPeer('onnxruntime-web'), files['onnx/model.onnx'], [
    'A cat sleeps on the windowsill.',
  ]);
  assert.ok(dot(expected, embedding) > 0.985, `the cosine is ${dot(expected, embedding)}`);
  assert.equal(await page.getAttribute('progress', 'value'), '100');
  assert.deepEqual(page.problems, []);
});
