import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { cli, scratchFolder } from '../js/support.js';
import { hubFile, SAFETENSORS_MODELS } from './resources.js';

// What ZipNN 0.5.4 makes of each, as `npm run bench` measures it.
const ZIPNN_BYTES = {
  'ResNet-18': 39105500,
  MiniLM: 74444193,
  'GPT-2': 416890083,
  'Whisper-tiny': 64690956,
  'SmolLM2-135M (bfloat16)': 179350305,
};

for (const [name, repository] of Object.entries(SAFETENSORS_MODELS)) {
  test(`${name} goes there and back, smaller than ZipNN makes it`, async (t) => {
    const path = scratchFolder(t);
    const model = await hubFile(repository);
    assert.equal(cli(['compress', model, '-o', path('model.tpz')]).err, '');
    assert.equal(cli(['decompress', path('model.tpz')]).status, 0);
    assert.ok(readFileSync(path('model')).equals(readFileSync(model)));
    assert.ok(statSync(path('model.tpz')).size < ZIPNN_BYTES[name]);
  });
}
