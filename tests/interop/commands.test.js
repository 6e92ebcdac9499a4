// The manual's commands, in their order, on a small text model.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { commandsOf } from '../js/manual.js';
import { weight } from '../js/networks.js';
import { initializer, node, onnxModel } from '../js/onnx-builder.js';
import { cli, normal, scratchFolder } from '../js/support.js';
import { sentences } from './minilm.js';
import { hubFile, packageFile } from './resources.js';

const table = normal(30522 * 64, 0.1);

function textModel(seed, isInt8) {
  const codes = initializer(
    'table',
    [30522, 64],
    // As a real one does, it errs by more than its weights' rounding.
    Int8Array.from(table, (value, i) => Math.round(200 * value + (i % 3) - 1)),
  );
  const scaling = isInt8
    ? node('DequantizeLinear', ['rows', 'scale'], ['floats'])
    : node('Identity', ['rows'], ['floats']);
  return onnxModel({
    inputName: 'input_ids',
    inputType: 7,
    shape: [1, 0],
    nodes: [
      node('Gather', ['table', 'input_ids'], ['rows']),
      scaling,
      node('MatMul', ['floats', 'w'], ['y']),
    ],
    initializers: [
      isInt8 ? codes : initializer('table', [30522, 64], table),
      initializer('scale', [], Float32Array.of(1 / 200)),
      weight('w', [64, 64], seed),
    ],
  });
}

test("the README's and the manual's commands", async (t) => {
  const path = scratchFolder(t);
  for (const folder of ['.', 'my-model', 'public/models/minilm/onnx']) {
    mkdirSync(path(folder), { recursive: true });
    writeFileSync(path(folder, 'model.onnx'), textModel(2));
    cpSync(
      await hubFile('Xenova/all-MiniLM-L6-v2', 'tokenizer.json'),
      path(dirname(folder), 'tokenizer.json'),
    );
  }
  writeFileSync(path('retrained.onnx'), textModel(3));
  writeFileSync(path('model_quantized.onnx'), textModel(2, true));
  writeFileSync(path('sentences.txt'), sentences('noun', 40).join('\n'));
  writeFileSync(path('others.txt'), `\uFEFF${sentences('verb', 10).join('\r\n')}`);
  const options = { cwd: path(), env: { ...process.env, NODE_PATH: packageFile('') } };
  // Those with a task take minutes, and tests/package/whisper.test.js runs them.
  const commands = ['README.md', 'docs/guide.md', 'docs/statistics.md']
    .flatMap(commandsOf)
    .filter((args) => !args.includes('--task'));
  for (const args of commands) {
    // An update must be made with the options of its base.
    if (args.includes('--base'))
      cli(['compress', 'model.onnx', ...args.slice(2, args.indexOf('--base')), '--force'], options);
    const { status, err } = cli(/^c[oa]/.test(args[0]) ? [...args, '--force'] : args, options);
    assert.deepEqual([status, /warning/i.test(err)], [0, false], `${args.join(' ')}: ${err}`);
  }
});
