// The guide's first case, word for word: from a downloaded folder and some clips to a transcript in a page.
import assert from 'node:assert/strict';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sentences } from '../interop/minilm.js';
import { clipsOf, smallWhisperFolder, whisperFolder } from '../interop/whisper.js';
import { guideProject, USES_REAL_MODELS } from './guide-project.js';

const SPOKEN = 'The cat sleeps on the warm window all day long.';

test('Whisper with one command', async (t) => {
  const { path, follow, run, visit } = guideProject(
    t,
    /## I have a model from Hugging Face.*?(?=\n### )/s,
  );
  const model = await (USES_REAL_MODELS ? whisperFolder() : smallWhisperFolder());
  cpSync(model, path('whisper-tiny'), { recursive: true });
  const count = USES_REAL_MODELS ? 60 : 18;
  cpSync(await clipsOf('john', sentences('noun', count)), path('clips'), { recursive: true });
  cpSync(await clipsOf('ljspeech', sentences('verb', 3)), path('other-clips'), { recursive: true });
  assert.match(follow(), /held-out samples:\n.*\n.*\nq8 .*\n\d\d% smaller than q8 gzipped\. /s);
  const graphs = path('public/models/whisper/onnx');
  assert.deepEqual(readdirSync(graphs), [
    'decoder_model_merged_quantized.onnx.tpz',
    'encoder_model_quantized.onnx.tpz',
  ]);

  cpSync(join(await clipsOf('ljspeech', [SPOKEN]), '000.wav'), path('public/speech.wav'));
  run('npx vite build');
  const page = await visit();
  assert.match(
    await page.textContent('output:not(:empty)', { timeout: 120000 }),
    USES_REAL_MODELS ? /cat sleeps \w+ the warm window all day long/i : /^ The cat sleeps$/,
  );
  assert.deepEqual(page.problems, []);
});
