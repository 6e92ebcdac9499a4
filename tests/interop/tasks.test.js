// Each kind of task, on small random models, through transformers.js itself.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { pipeline, env as transformersEnv } from '@huggingface/transformers';
import { compress } from '../../dist/index.js';
import { setUpTransformers } from '../../dist/transformers.js';
import { weight } from '../js/networks.js';
import { node, onnxModel } from '../js/onnx-builder.js';
import { serve } from '../js/server.js';
import {
  assertBytes,
  CLI,
  cli,
  joinBytes,
  normal,
  runScript,
  scratchFolder,
  valuesOf,
} from '../js/support.js';
import { sentences } from './minilm.js';
import { here, hubFile, madeBy, packageFile } from './resources.js';

await hubFile('Xenova/all-MiniLM-L6-v2', 'tokenizer_config.json');
const tokenizer = await hubFile('Xenova/all-MiniLM-L6-v2', 'tokenizer.json');
const models = madeBy('task_models', tokenizer);
const texts = sentences('noun', 24);

function run(...args) {
  const { status, out, err } = cli([...args, '--json'], { cwd: here });
  assert.equal(status, 0, err);
  return JSON.parse(out);
}

for (const task of readdirSync(models).filter(
  (name) => !/^(pictures|sounds|translation)/.test(name),
)) {
  test(`${task}: the result is within its error, and loads with no dtype`, async (t) => {
    const path = scratchFolder(t);
    const folder = join(models, task);
    writeFileSync(path('texts.txt'), texts.join('\n'));
    const media = { image: 'pictures', audio: 'sounds' }[task.split('-')[0]];
    const samples = media ? join(models, media) : path('texts.txt');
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
    assert.deepEqual([check.samples, check.answers.count, check.outputs.length], [7, 7, 1]);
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
    const input =
      { pictures: join(samples, '0.png'), sounds: new Float32Array(320) }[media] ?? texts[0];
    assert.ok(await (await pipeline(task, path('restored')))(input, { max_new_tokens: 2 }));
  });
}

const compressed = (folder, task, output, ...flags) =>
  run('compress', folder, '--task', task, '--bits', '6', '-o', output, ...flags);

test('a translation gets its languages from the name of the task', (t) => {
  const path = scratchFolder(t);
  writeFileSync(path('texts.txt'), texts[0]);
  const fittedHashOf = async (folder, task) => {
    run(
      'calibrate',
      join(models, folder),
      '--task',
      task,
      '--samples',
      path('texts.txt'),
      '-o',
      path(task),
    );
    return String(await valuesOf(readFileSync(path(task)), '.fitted'));
  };
  const nllb = 'translation_eng_Latn_to_fra_Latn';
  const unnamed = [
    'calibrate',
    join(models, nllb),
    '--task',
    'translation',
    '--samples',
    path('texts.txt'),
  ];
  assert.match(cli([...unnamed, '-o', path('none')], { cwd: here }).err, /name two in the task/);
  return Promise.all([
    fittedHashOf('translation_en_to_de', 'translation_en_to_de'),
    fittedHashOf('translation_en_to_de', 'translation_en_to_fr'),
    fittedHashOf(nllb, nllb),
    fittedHashOf(nllb, 'translation_fra_Latn_to_eng_Latn'),
  ]).then((hashes) => assert.equal(new Set(hashes).size, 4));
});

/** `format` is 3 for floats, and 6 for A-law. */
function extensibleWav(format, channels, data) {
  const bytes = data.BYTES_PER_ELEMENT;
  const layout = joinBytes(
    Uint16Array.of(0xfffe, channels),
    Uint32Array.of(16000, 16000 * bytes * channels),
    Uint16Array.of(bytes * channels, 8 * bytes, 22, 8 * bytes),
    Uint32Array.of(0, format),
    Buffer.from('00001000800000aa00389b71', 'hex'),
  );
  const chunk = (name, body) => joinBytes(name, Uint32Array.of(body.byteLength), body);
  return chunk('RIFF', joinBytes('WAVE', chunk('fmt ', layout), chunk('data', data)));
}

test('a sound is read in any usual format, and a bad one is named', async (t) => {
  const path = scratchFolder(t);
  mkdirSync(path('sounds'));
  const task = 'audio-classification';
  const args = [
    'calibrate',
    join(models, task),
    '--task',
    task,
    '--samples',
    path('sounds'),
    '-o',
    path('s'),
    '--force',
  ];
  async function peakOf(wav) {
    writeFileSync(path('sounds/a.wav'), wav);
    run(...args);
    const ranges = JSON.parse(Buffer.from(await valuesOf(readFileSync(path('s')), '.ranges')));
    return Object.values(ranges)[0].input_values.toFixed(3);
  }
  const tone = Float32Array.from(
    { length: 640 },
    (_, i) => 0.3 * Math.sin((Math.PI / 8) * (i >> 1)),
  );
  assert.equal(await peakOf(extensibleWav(3, 1, tone)), '0.300');
  // transformers.js adds the two channels, and divides by the root of 2.
  assert.equal(await peakOf(extensibleWav(3, 2, tone)), '0.424');
  // In G.711, 0x80 stands for 5,504 of 32,768.
  assert.equal(
    await peakOf(extensibleWav(6, 1, new Uint8Array(640).fill(0x80, 0, 320).fill(0xd5, 320))),
    '0.168',
  );
  for (const bad of ['no sound', extensibleWav(3, 1, new Float32Array())]) {
    writeFileSync(path('sounds/b.wav'), bad);
    assert.match(cli(args, { cwd: here }).err, /b\.wav: it (is no \.wav|holds no sound)/);
  }
});

test('a table gives the texts of a .txt, and a reranker takes pairs', async (t) => {
  const path = scratchFolder(t);
  async function fittedTo(name, content, task = 'text-classification') {
    writeFileSync(path(name), content);
    const folder = join(models, 'text-classification');
    run('calibrate', folder, '--task', task, '--samples', path(name), '-o', path(`${name}.s`));
    return String(await valuesOf(readFileSync(path(`${name}.s`)), '.fitted'));
  }
  const plain = await fittedTo('a.txt', 'one, and "two"\n');
  assert.equal(await fittedTo('a.csv', '\uFEFFtext\r\n"one, and ""two"""\r\n'), plain);
  assert.equal(await fittedTo('a.tsv', 'one, and "two"\n'), plain);
  assert.equal(
    await fittedTo('pairs.tsv', 'query\tpassage\nwho sleeps\ta cat does\n', 'text-ranking'),
    await fittedTo('joined.txt', 'who sleeps [SEP] a cat does'),
  );
});

test('a folder keeps its lone tokenizer.json, and its results can share a folder', async (t) => {
  const path = scratchFolder(t);
  const task = 'feature-extraction';
  cpSync(join(models, task), path('in'), { recursive: true });
  rmSync(path('in/tokenizer_config.json'));
  const config = JSON.parse(readFileSync(path('in/config.json')));
  // It has no external data, whatever this says.
  const settings = { 'transformers.js_config': { use_external_data_format: true } };
  writeFileSync(path('in/config.json'), JSON.stringify({ ...config, ...settings }));
  for (const as of ['int8', 'int4'])
    compressed(path('in'), task, path('out'), '--as', as, '--force');
  run('decompress', path('out'), '-o', path('restored'));
  for (const dtype of ['q8', 'q4'])
    assert.equal((await (await pipeline(task, path('restored'), { dtype }))(texts[0])).dims[2], 32);
});

test('external data that config.json does not declare is shipped, and both versions load it in Node', (t) => {
  const path = scratchFolder(t);
  const task = 'feature-extraction';
  cpSync(join(models, task), path('in'), { recursive: true });
  const graph = onnxModel({
    inputName: 'input_ids',
    inputType: 7,
    shape: [1, 0],
    nodes: [node('Gather', ['table', 'input_ids'], ['last_hidden_state'])],
    initializers: [
      { 1: [30522, 32], 2: 1, 8: 'table', 13: { 1: 'location', 2: 'weights.bin' }, 14: 1 },
    ],
    outputs: { last_hidden_state: 1 },
  });
  const table = normal(30522 * 32, 1);
  writeFileSync(path('in/onnx/model.onnx'), graph);
  writeFileSync(path('in/onnx/weights.bin'), table);
  compressed(path('in'), task, path('models/m'));
  for (const name of ['transformers-3', '@huggingface/transformers']) {
    const printed = runScript(`
      import { env, pipeline } from '${pathToFileURL(packageFile(`${name}/dist/transformers.node.mjs`))}';
      import { setUpTransformers } from 'tensorpress/transformers';
      setUpTransformers(env, { models: ${JSON.stringify(path('models'))} });
      console.log((await (await pipeline('${task}', 'm'))('a')).data[0]);`);
    assert.ok(Math.abs(printed - table[101 * 32]) < 0.1, `${name}: ${printed}`);
  }
});

test('a name on the Hub is fetched, and a folder without graphs gets the command that exports them', async (t) => {
  const path = scratchFolder(t);
  const task = 'feature-extraction';
  const hub = await serve({}, { '/owner/small/resolve/main/': join(models, task) });
  t.after(hub.close);
  const env = { ...process.env, HF_ENDPOINT: hub.url, TENSORPRESS_JOB_CACHE: path('cache') };
  const args = [
    CLI,
    'compress',
    'owner/small',
    '--task',
    task,
    '--bits',
    '6',
    '-o',
    path('fetched'),
  ];
  await promisify(execFile)(process.execPath, args, { cwd: here, env, timeout: 120000 });
  compressed(join(models, task), task, path('local'));
  assertBytes(
    ...['fetched', 'local'].map((name) => readFileSync(path(name, 'onnx/model.onnx.tpz'))),
  );

  const { err } = cli(['compress', path('local', 'onnx'), '--task', task], { cwd: here });
  assert.match(err, /optimum-cli export onnx --model .* --task feature-extraction/);
});

test("a private model's requests keep their headers", async () => {
  const packed = await compress(Buffer.from('weights'));
  const fetch = async (url, { headers } = {}) =>
    new Headers(headers).get('authorization') === 'Bearer secret'
      ? new Response(packed, { status: String(url).endsWith('.tpz') ? 200 : 404 })
      : new Response(null, { status: 401 });
  const own = { ...transformersEnv };
  setUpTransformers(own, { models: 'https://host.example/', fetch });
  const get = (headers) => own.fetch('https://host.example/m/onnx/model.onnx', { headers });
  assert.equal(await (await get({ authorization: 'Bearer secret' })).text(), 'weights');
});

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
