// The guide's case of a language model: from a folder and some prompts to text from WebGPU.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { WEBGPU_IN_SOFTWARE } from '../browser/browser.js';
import { sentences } from '../interop/minilm.js';
import { smallLlamaFolder, smolLmFolder } from '../interop/smollm.js';
import { guideProject, USES_REAL_MODELS } from './guide-project.js';

const ON_THE_CPU = `
  import { pipeline } from '@huggingface/transformers';
  const generate = await pipeline('text-generation', './restored', { dtype: 'q4' });
  const [{ generated_text }] = await generate('The capital of France is', { max_new_tokens: 4 });
  process.stdout.write(generated_text);`;

/** From onnxruntime's log: a device's name, and then a line for each of its nodes. */
function devicesOf(operator, logged) {
  let device;
  return logged.flatMap((line) => {
    device = /placed on \[(\w+)\]/.exec(line)?.[1] ?? device;
    return line.includes(`  ${operator} (`) ? device : [];
  });
}

test('a language model as int4, on WebGPU', async (t) => {
  const { path, follow, run, visit } = guideProject(t, /## I have a language model.*?(?=\n## )/s);
  cpSync(await (USES_REAL_MODELS ? smolLmFolder() : smallLlamaFolder()), path('smollm2'), {
    recursive: true,
  });
  writeFileSync(path('prompts.txt'), sentences('noun', 18).join('\n'));
  writeFileSync(path('other-prompts.txt'), sentences('verb', 3).join('\n'));
  assert.match(follow(), /held-out samples:\n.*\n.*\nq4 .*\n\d+% smaller than q4 gzipped\. /s);

  run('npx tensorpress decompress public/models/smollm2 -o restored');
  writeFileSync(path('cpu.js'), ON_THE_CPU);
  const expected = run('node cpu.js');
  assert.match(expected, /^The capital of France is \S/);

  const verbose = "device: 'webgpu', session_options: { logSeverityLevel: 0 }";
  const html = readFileSync(path('index.html'), 'utf8');
  writeFileSync(path('index.html'), html.replace("device: 'webgpu'", verbose));
  run('npx vite build');
  const page = await visit(WEBGPU_IN_SOFTWARE);
  assert.equal(await page.textContent('output:not(:empty)', { timeout: 600000 }), expected);
  assert.deepEqual(page.problems, []);
  assert.deepEqual(
    [...new Set(devicesOf('MatMulNBits', page.logged))],
    ['WebGpuExecutionProvider'],
  );
});
