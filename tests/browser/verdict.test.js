// The demo's figures of quality: those of the command, or a word on why there are none.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, decompress } from 'tensorpress';
import { correlatedSamples, holdsOperator, twoLayers } from '../js/networks.js';
import { node, onnxModel } from '../js/onnx-builder.js';
import { npy } from '../js/samples.js';
import { cli, normal, safetensors, scratchFolder, transposed } from '../js/support.js';
import {
  assertLooksRight,
  copied,
  download,
  drop,
  filesInDownload,
  give,
  giveFolder,
  giveSeveral,
  idle,
  page,
  pick,
  rowsOf,
  runCommand,
  shownError,
  text,
  verdictOf,
  writeFolder,
} from './demo-page.js';
import { HUB_FILES, SENTENCES } from './small-hub-model.js';

const model = twoLayers();
const rival = await decompress(await compress(model, { bits: 5, as: 'int8' }));
const SAMPLE_FILES = Object.fromEntries(
  correlatedSamples(32).map(({ x }, i) => [`${i}.npy`, npy(x.data, x.dims.join())]),
);

await idle();

test('calibration lowers the error, each target is restored, and at lossless neither is offered', async () => {
  await give('m.onnx', model);
  await giveSeveral(SAMPLE_FILES, '#samples');
  const dataFree = await shownError();
  await page.check('#calibrate').then(idle);
  assert.ok((await shownError()) < 0.7 * dataFree);
  for (const [target, operator] of Object.entries({
    int8: 'MatMulInteger',
    int4: 'MatMulNBits',
    float16: 'Cast',
    'int4-float16': 'MatMulNBits',
  })) {
    await page.selectOption('#target', target).then(idle);
    assert.ok(holdsOperator(await decompress(readFileSync(await download())), operator), target);
    assert.ok((await text('snippets')).includes(`--as ${target} --calibrate samples`));
  }
  await page.fill('#bits', '12.25').then(idle);
  assert.deepEqual(
    [
      await page.isDisabled('#target'),
      await page.inputValue('#target'),
      await page.isDisabled('#calibrate'),
      await page.isChecked('#calibrate'),
    ],
    [true, 'the original types', true, false],
  );
  assert.match(await text('target-note'), /need a lossy setting/);
  await page.fill('#bits', '5');
});

test("a rival is matched first, with the command's file and the verdict of check", async (t) => {
  const path = scratchFolder(t);
  writeFolder(path(), { 'm.onnx': model, 'int8.onnx': rival });
  writeFolder(path('samples'), SAMPLE_FILES);
  await give('m.onnx', model);
  await give('int8.onnx', rival, '#rival');
  assert.ok(await page.isChecked('#match'));
  assert.match(await text('match-note'), /needs samples/);
  await giveSeveral(SAMPLE_FILES, '#samples');
  const [ours, theirs] = (await verdictOf('relative error')).map(Number.parseFloat);
  assert.ok(ours <= theirs && ours > 0.5 * theirs, `${ours} against ${theirs}`);
  assert.equal(
    await runCommand(path()),
    'npx tensorpress compress m.onnx --match int8.onnx --calibrate samples',
  );
  // Here the command runs the model on onnxruntime, whose last digits differ.
  const [own, commands] = [await download(), path('m.onnx.tpz')].map(
    (file) => readFileSync(file).length,
  );
  assert.ok(Math.abs(own / commands - 1) < 0.02, `${own} bytes against ${commands}`);
  await assertLooksRight('onnx');

  await page.check('#own-size').then(idle);
  writeFolder(path(), { 'this .tpz': readFileSync(await download()) });
  const { out } = cli(['check', 'm.onnx', 'this .tpz', 'int8.onnx', '--samples', 'samples'], {
    cwd: path(),
  });
  const printed = out
    .split('\n')
    .slice(2, 4)
    .map((line) => line.split(/ {2,}/).slice(0, -1));
  const rows = (await rowsOf('comparison')).slice(0, -1);
  const shown = [1, 2].map((column) => rows.map((row) => row[column]).filter(Boolean));
  // Node's gzip and Chromium's differ a little.
  const [inNode, inPage] = [printed, shown].map(([, row]) => Number.parseFloat(row.splice(-2, 1)));
  assert.ok(Math.abs(inPage / inNode - 1) < 0.03, `${inPage} kB against ${inNode}`);
  assert.deepEqual(shown, printed);

  await page.click('#remove-rival').then(idle);
  assert.deepEqual(await verdictOf('model'), ['this .tpz']);
  await page.click('#remove-samples').then(idle);
  assert.match(await text('cost'), /^Give samples/);
});

test('samples that are no evidence are refused, as the command refuses them', async (t) => {
  const path = scratchFolder(t);
  const zeros = npy(new Float32Array(8 * 128), '8, 128');
  writeFolder(path(), { 'm.onnx': model, 'zeros.npy': zeros });
  const { status, err } = cli(['check', 'm.onnx', 'm.onnx', '--samples', 'zeros.npy'], {
    cwd: path(),
  });
  await give('m.onnx', model);
  await give('zeros.npy', zeros, '#samples');
  const [, reason] = /^No verdict: (.*)\.$/.exec(await text('cost'));
  assert.ok(status !== 0 && err.includes(reason), reason);
  assert.equal(await page.locator('#comparison').count(), 0);
});

test('of a folder, it says which graph it ran, and weighs only that against a rival', async (t) => {
  const small = twoLayers({ hidden: 64 });
  await giveFolder(scratchFolder(t)('two'), { 'large.onnx': model, 'small.onnx': small });
  await giveSeveral(SAMPLE_FILES, '#samples');
  await give('int8.onnx', rival, '#rival');
  assert.equal(await text('cost'), 'Against large.onnx, on 32 samples:');
  assert.match(
    await text('match-note'),
    /needs one graph by itself, or the folder with its config\.json/,
  );
  const { length } = (await filesInDownload())['two.tpz/large.onnx.tpz'];
  assert.equal((await verdictOf('size'))[0], `${(length / 1000).toPrecision(4)} kB`);
  await page.selectOption('#graph', 'small.onnx').then(idle);
  assert.equal(await text('cost'), 'Against small.onnx, on 32 samples:');
});

test('a quantized twin shows its error, and the filter ignores letter case', async () => {
  const table = normal(300 * 200);
  await give(
    'twins.safetensors',
    safetensors({
      Table: ['F32', [300, 200], table],
      turned: ['F32', [200, 300], transposed(table, 300)],
    }),
  );
  const [first, twin] = await rowsOf('tensors');
  assert.deepEqual([/dB$/.test(first[3]), twin[2], twin[3]], [true, '0.0', first[3]]);
  await page.fill('#filter', 'tABLE');
  assert.deepEqual(await rowsOf('tensors'), [first]);
});

test('it asks for no sample of a cache', async () => {
  const cache = [1, [1, 2, 'length', 16]];
  const decoder = onnxModel({
    shape: [1, 2, 1, 16],
    moreInputs: { keys: cache, values: cache },
    nodes: [
      node('Relu', ['x'], ['latest']),
      node('Concat', ['keys', 'latest'], ['all keys'], { axis: 2 }),
      node('Concat', ['values', 'latest'], ['all values'], { axis: 2 }),
    ],
    outputs: { 'all keys': 1, 'all values': 1 },
  });
  await give('decoder.onnx', decoder);
  assert.equal(await text('inputs'), 'It takes x (float32 [1, 2, 1, 16]), a cache in 2 inputs.');
});

test('the box for sentences comes with the model, and keeps what was pasted', async (t) => {
  await giveFolder(scratchFolder(t)('hub'), HUB_FILES);
  await drop({ 'sentences.txt': SENTENCES.join('\n') }, '#sentences');
  await page.waitForSelector('#comparison');
  assert.equal(await text('cost'), 'Against onnx/model.onnx, on 24 samples:');
  await page.click('#show-kernels');
  await page.click('#show-model');
  await page.fill('#bits', '4');
  assert.equal(await page.inputValue('#sentences'), SENTENCES.join('\n'));
  await idle();
  await pick('m.onnx', HUB_FILES['onnx/model.onnx']);
  await page.waitForSelector('#name >> text=m.onnx');
  assert.equal(await page.locator('text=together with its tokenizer.json').count(), 1);
});

test("a task shows the original's answers beside ours, and outlives a cancelled run", async (t) => {
  // What transformers.js has learned of a folder without a tokenizer must not hold for the next.
  const { 'config.json': config, 'onnx/model.onnx': graph } = HUB_FILES;
  await giveFolder(scratchFolder(t)('untokenized'), {
    'config.json': config,
    'onnx/model.onnx': graph,
  });
  await page.selectOption('#task', 'text-generation').then(idle);
  await giveFolder(scratchFolder(t)('hub'), HUB_FILES);
  await page.selectOption('#task', 'text-generation').then(idle);
  await page.fill('#sentences', SENTENCES.join('\n'));
  await page.click('#use-sentences');
  await page.waitForSelector('progress[value], #status >> text=Running the models');
  await page.fill('#bits', '12.25').then(idle);
  assert.deepEqual(await verdictOf('same answers'), ['24 of 24']);
  const exact = (await rowsOf('answers')).slice(1);
  assert.ok(exact.every(([, original, ours]) => /w\d+ w\d+/.test(original) && original === ours));

  await page.fill('#bits', '2').then(idle);
  const [titles, [input, original, ours]] = await rowsOf('answers');
  assert.deepEqual(titles, ['input', 'original', 'this .tpz']);
  assert.ok(SENTENCES.includes(input) && original !== ours);

  await page.selectOption('#target', 'int8');
  await page.click('#rival-q8').then(idle);
  assert.deepEqual((await rowsOf('answers'))[0], [...titles, 'q8']);
  assert.equal(
    await copied('command'),
    'npx tensorpress compress hub --task text-generation --match q8 --as int8 --calibrate sentences.txt',
  );
  const files = await filesInDownload();
  assert.deepEqual(
    Object.keys(files).filter((name) => name.includes('onnx')),
    ['hub.tpz/onnx/model_quantized.onnx.tpz'],
  );
  assert.match(
    Buffer.from(await decompress(files['hub.tpz/config.json.tpz'])).toString(),
    /"dtype": "q8"/,
  );
  await assertLooksRight('task');
});
