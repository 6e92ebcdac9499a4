// The guide's project with Vite and transformers.js, word for word: from a text file to an embedding.

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { dot, embed, minilmFiles, sentences } from '../interop/minilm.js';
import { importPeer } from '../interop/resources.js';
import { guideProject } from './guide-project.js';

test("the guide's project", async (t) => {
  const { path, run, follow, visit } = guideProject(
    t,
    /## A project with Vite.*?(?=With another bundler)/s,
  );
  const files = await minilmFiles();
  mkdirSync(path('public/models/minilm/onnx'), { recursive: true });
  for (const [name, bytes] of Object.entries(files))
    writeFileSync(path('public/models/minilm', name), bytes);
  writeFileSync(path('sentences.txt'), sentences('noun', 200).join('\n'));
  follow();
  assert.match(
    run('npx vite build'),
    /model\.onnx: 90\.39 MB .* relative error is 0\.(0[7-9]|1[0-5])/s,
  );
  assert.deepEqual(readdirSync(path('dist/models/minilm/onnx')), ['model.onnx.tpz']);
  assert.ok(statSync(path('dist/models/minilm/onnx/model.onnx.tpz')).size < 13e6);

  const page = await visit();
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
