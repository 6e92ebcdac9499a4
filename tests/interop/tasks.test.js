// Each kind of task, on small random models, through transformers.js itself.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pipeline } from '@huggingface/transformers';
import { weight } from '../js/networks.js';
import { node, onnxModel } from '../js/onnx-builder.js';
import { cli, scratchFolder } from '../js/support.js';
import { sentences } from './minilm.js';
import { here, hubFile, madeBy } from './resources.js';

await hubFile('Xenova/all-MiniLM-L6-v2', 'tokenizer_config.json');
const tokenizer = await hubFile('Xenova/all-MiniLM-L6-v2', 'tokenizer.json');
const models = madeBy('task_models', tokenizer);
const texts = sentences('noun', 24);

function run(...args) {
  const { status, out, err } = cli([...args, '--json'], { cwd: here });
  assert.equal(status, 0, err);
  return JSON.parse(out);
}

for (const task of readdirSync(models).filter((name) => name !== 'pictures')) {
  test(`${task}: the result is within its error, and loads with no dtype`, async (t) => {
    const path = scratchFolder(t);
    const folder = join(models, task);
    writeFileSync(path('texts.txt'), texts.join('\n'));
    const samples = task.startsWith('image') ? join(models, 'pictures') : path('texts.txt');
    const { check } = run(
      'compress',
      folder,
      '--task',
      task,
      '--calibrate',
      samples,
      '--max-error',
      '0.1',
      '--as',
      'int8',
      '-o',
      path('packed'),
    );
    assert.deepEqual([check.samples, check.answers.count, check.outputs.length], [3, 3, 1]);
    assert.ok(check.outputs[0].relativeError <= 0.1);

    const [{ answers, outputs }] = run(
      'check',
      folder,
      path('packed'),
      '--task',
      task,
      '--samples',
      samples,
    ).candidates;
    assert.ok(
      answers.count === 24 && outputs[0].relativeError > 0.01 && outputs[0].relativeError < 0.2,
    );
    run('decompress', path('packed'), '-o', path('restored'));
    assert.ok(readdirSync(path('restored/onnx')).every((name) => name.endsWith('_quantized.onnx')));
    const input = task.startsWith('image') ? join(samples, '0.png') : texts[0];
    assert.ok(await (await pipeline(task, path('restored')))(input, { max_new_tokens: 2 }));
  });
}

test('a wrong task, or samples of another kind, name what there is', () => {
  const refusal = (task, samples) =>
    cli(
      ['check', join(models, 'text-classification'), 'q8', '--task', task, '--samples', samples],
      { cwd: here },
    ).err;
  assert.match(refusal('poetry', models), /no task "poetry", only automatic-speech/);
  assert.match(refusal('text-classification', models), /takes a \.txt/);
  assert.match(refusal('asr', models), /folder of \.wav files/);
});

test('text is padded to a fixed length, and may hold U+FFFD but no other encoding', (t) => {
  const path = scratchFolder(t);
  cpSync(tokenizer, path('tokenizer.json'));
  const model = onnxModel({
    inputName: 'input_ids',
    inputType: 7,
    shape: [1, 40],
    moreInputs: { attention_mask: [7, [1, 40]] },
    nodes: [node('Gather', ['table', 'input_ids'], ['y'])],
    initializers: [weight('table', [30522, 8], 1)],
  });
  writeFileSync(path('model.onnx'), model);
  const args = ['check', path('model.onnx'), path('model.onnx'), '--samples', path('texts.txt')];
  writeFileSync(path('texts.txt'), `${texts[0]} \uFFFD\n${texts[1]}`);
  assert.equal(run(...args).candidates[0].samples, 2);
  writeFileSync(path('texts.txt'), 'caf\xe9 au lait\n', 'latin1');
  assert.match(cli(args, { cwd: here }).err, /not UTF-8/);
});
