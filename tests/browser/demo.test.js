import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress } from 'tensorpress';
import { weight } from '../js/networks.js';
import { node, onnxModel } from '../js/onnx-builder.js';
import { npy, SAMPLES } from '../js/samples.js';
import {
  assertBytes,
  cli,
  layered,
  noise,
  normal,
  SAMPLE,
  safetensors,
  sample,
  scratchFolder,
  withHeader,
} from '../js/support.js';
import {
  assertLooksRight,
  download,
  drop,
  fetchRemote,
  give,
  giveSeveral,
  idle,
  page,
  pick,
  rowsOf,
  runCommand,
  server,
  shownError,
  text,
} from './demo-page.js';

Object.assign(server.files, { '/remote.onnx': SAMPLES.onnx, '/slow.safetensors': layered(2) });
server.quirks = (path) =>
  ({
    '/slow.safetensors': { stallAt: 1e6 },
    '/paced.safetensors': { body: layered(2), bytesPerSecond: 1e6 },
    '/cut': { body: sample(), cutAt: 1e5 },
    '/huge': { body: sample(), stallAt: 1e5, headers: { 'content-length': 2e9 } },
  })[path];

test('it opens working, on the sample', async () => {
  await idle();
  assert.match(await text('cost'), /Accuracy 9\d\.\d%, against the original's 9\d\.\d%/);
  assert.match(await text('bars'), /original 1\.04 MB.*gzip 9\d\d.*\.tpz 16\d/);
  assert.equal(await page.locator('#maps canvas').count(), 2);
  await assertLooksRight('sample');
  const ticks = await page.locator('#curve text', { hasText: '%' }).allTextContents();
  assert.equal(Math.max(...ticks.map(Number.parseFloat)), 100);
});

test("a phone's first screen has the gain, the accuracy and the download", async () => {
  const [, download, wait, accuracy] = await rowsOf('gains');
  assert.match(download.join('|'), /^Whole download\|4\.\d+ MB\|3\d\d\.\d kB$/);
  assert.match(wait.join('|'), /^First answer on 4G\|over 3\.\d+ s\|[01]\.\d+ s$/);
  assert.match(accuracy.join('|'), /^Accuracy\|9\d\.\d%\|9\d\.\d%$/);
  await page.setViewportSize({ width: 360, height: 560 });
  const { y, height } = await page.locator('#download').boundingBox();
  assert.ok(y > 0 && y + height < 560, `${y}`);
  await page.setViewportSize({ width: 1200, height: 900 });
  for (const link of await page.locator('nav a').all())
    assert.match(
      await (await fetch(await link.evaluate(({ href }) => href))).text(),
      /<h1 id=.*\.html#/s,
    );
});

test('it shows the time by operator, and fetches onnxruntime-web only to race it, or for a model that needs it', async () => {
  const hasFetched = () => server.log.some(({ path }) => /\/ort[-.]/.test(path));
  assert.equal((await rowsOf('operators'))[1][0], 'Conv');
  assert.equal(hasFetched(), false);
  await page.click('#start-race').then(idle);
  assert.match(await text('race'), /on onnxruntime-web: the first answer after [\d.]+ m?s/);
  assert.doesNotMatch((await rowsOf('gains'))[2][1], /over/);
  assert.equal(hasFetched(), true);

  const nodes = [node('MatMul', ['x', 'w'], ['h']), node('Unique', ['h'], ['y'])];
  await give(
    'rare.onnx',
    onnxModel({ shape: [1, 64], nodes, initializers: [weight('w', [64, 64], 1)] }),
  );
  assert.match(await text('lacking'), /lacks .*Unique/);
  assert.match(await text('speed'), /on onnxruntime-web: the first answer/);
  assert.match(await text('snippets'), /from 'onnxruntime-web'/);
  await page.reload().then(idle);
});

test('the slider answers at once, by keyboard too, and the file is the one the command makes', async (t) => {
  const estimate = await page.locator('#bits').evaluate((slider) => {
    slider.value = 9;
    slider.dispatchEvent(new Event('input'));
    return document.getElementById('headline').textContent;
  });
  assert.match(estimate, /about .* estimated/);
  await page.press('#bits', 'Home');
  await idle();
  await page.click('#tensors >> text=conv2.weight');
  await idle();
  await page.check('#keep');
  await idle();
  assert.match(await text('tensors'), /conv2\.weight[^c]*exact/);
  const path = scratchFolder(t);
  copyFileSync(SAMPLE.replace(/safetensors$/, 'onnx'), path('fashion.onnx'));
  assert.equal(
    await runCommand(path()),
    'npx tensorpress compress fashion.onnx --bits 1 --keep=conv2.weight',
  );
  const file = await download();
  assert.equal(cli(['verify', file]).status, 0);
  assertBytes(readFileSync(file), readFileSync(path('fashion.onnx.tpz')));
  await page.fill('#megabytes', '0.3');
  await page.press('#megabytes', 'Enter');
  await idle();
  assert.match(await text('headline'), /^29\d\.\d kB/);
  assert.equal(await page.inputValue('#bits'), '7.75');
});

test('an impossible size is no result, and the smallest is one click away', async () => {
  await page.fill('#megabytes', '0.001');
  await idle();
  assert.deepEqual([await text('headline'), /Accuracy/.test(await text('cost'))], ['…', false]);
  await page.click('#smallest');
  await idle();
  assert.match(await text('headline'), /kB, .* of the original/);
});

test('the table is one stop for Tab, and Keep exact keeps the very tensor that is named', async () => {
  await page.fill('#bits', '5');
  const matrix = (seed) => ['F32', [64, 64], normal(4096, 1, seed)];
  await give('stars.safetensors', safetensors({ w1: matrix(1), 'w*': matrix(2), w2: matrix(3) }));
  await page.focus('#tensors button');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Tab');
  assert.equal(await page.evaluate(() => document.activeElement.closest('#tensors')), null);
  await page.check('#keep');
  await idle();
  assert.match(await text('tensors'), /^w1 [^w]*dB w\* [^w]*exact w2 [^w]*dB$/);
  await page.fill('#filter', 'w2');
  await page.check('#keep');
  await page.fill('#filter', 'none');
  assert.equal(await page.locator('#keep').count(), 0);
  assert.match(await text('snippets'), /--keep='w\*' --keep=w2/);
});

test('names stay text, and are quoted in the command', async () => {
  await give(
    "it's <b>.safetensors",
    safetensors({ '<img src=x>': ['F32', [64, 64], normal(4096)] }),
  );
  assert.match(await text('tensors'), /<img src=x>/);
  assert.match(await text('snippets'), /compress 'it'\\''s <b>\.safetensors'/);
});

test('a dropped .tpz gives its original back', async () => {
  await drop({ 'm.onnx.tpz': await compress(SAMPLES.onnx) });
  assertBytes(readFileSync(await download()), SAMPLES.onnx);
  await give('m.onnx.tpz', await compress(SAMPLES.onnx, { bits: 4 }));
  assert.match(await text('maps'), /the original model is needed/);
  await assertLooksRight('tpz');
});

test('an address may lack its scheme, have # or a space, or name one file of several', async () => {
  for (const [name, bytes] of Object.entries(SAMPLES.tfjs)) server.files[`/tfjs/${name}`] = bytes;
  server.files['/a #1.onnx'] = SAMPLES.onnx;
  for (const [address, about, code] of [
    [`${server.url.replace('http://', '')}/tfjs/model.json`, 'tfjs, 1 tensor', /model\.json/],
    [`${server.url}/a #1.onnx`, 'onnx, 1 tensor', /"a%20%231\.onnx\.tpz"/],
  ]) {
    await fetchRemote(address).then(idle);
    assert.deepEqual([await text('problem'), await text('about')], ['', about]);
    assert.match(await text('snippets'), code);
  }
});

test('a download outlives a move of the slider', async () => {
  await fetchRemote(`${server.url}/paced.safetensors`);
  await page.fill('#bits', '6');
  await idle();
  assert.equal(await text('name'), 'paced.safetensors');
  await page.fill('#bits', '5');
});

test('a remote ONNX model with sample inputs', async () => {
  await page
    .context()
    .route('https://huggingface.co/**', (route) =>
      route.fulfill(
        route.request().url().endsWith('.onnx')
          ? { body: Buffer.from(SAMPLES.onnx) }
          : { status: 404 },
      ),
    );
  for (const [address, name] of [
    ['owner/name', 'model.onnx'],
    [`${server.url}/remote.onnx`, 'remote.onnx'],
  ]) {
    await fetchRemote(address).then(idle);
    assert.equal(await text('name'), name);
  }
  await give('x.npy', npy(), '#samples');
  assert.equal(await text('cost'), 'Against remote.onnx, on 64 samples:');
  assert.match(await text('inputs'), /x \(float32 \[1, 64\]\)/);
  await page.fill('#bits', '12');
  await idle();
  assert.ok((await shownError()) < 1e-3);
  await give('x.npy', npy(normal(4096).fill(Number.NaN, 5, 6)), '#samples');
  assert.match(await text('problem'), /holds NaN/);
  assert.match(await text('cost'), /^No verdict/);
  await page.fill('#bits', '4');
});

test('bad input says what to do, a download can be cancelled, and the page goes on', async () => {
  for (const [bytes, pattern] of [
    [new Uint8Array(), /empty\. Choose/],
    [sample().subarray(0, 5000), /download it again/],
  ]) {
    await give('bad', bytes);
    assert.match(await text('problem'), pattern);
  }
  assert.match(await text('problem'), /^Problem: bad: /);
  await give('bad', noise(999));
  assert.match(await text('about'), /No tensors.*export/);
  for (const [name, pattern] of [
    ['cut', /broke off\. Check the address/],
    ['huge', /too large for a tab\. Use the command/],
    ['missing', /404\. Check the address/],
  ]) {
    await fetchRemote(`${server.url}/${name}`).then(idle);
    assert.match(await text('problem'), pattern);
  }
  const zeros = await compress(new Uint8Array(0.4e9));
  await giveSeveral(
    Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`${name}.tpz`, zeros])),
    '#file',
  );
  assert.match(await text('problem'), /too large for a tab/);
  await assertLooksRight('problem');
  await fetchRemote(`${server.url}/slow.safetensors`);
  await page.click('#cancel');
  await idle();
  assert.equal(await text('name'), 'bad');
  await pick('m.safetensors', layered(30));
  await page.waitForSelector('text=Compressing…');
  await page.click('#cancel');
  assert.deepEqual(
    [await text('status'), await page.isDisabled('#download')],
    ['Cancelled.', true],
  );
  await page.click('#go-on').then(idle);
  assert.match(await text('headline'), /^[\d.]+ MB, 1\d\.\d% of the original/);
  assert.ok(await page.isEnabled('#download'));
});

test('500 MB in 5,000 tensors can be worked with, and a larger file points to the command', async (t) => {
  const path = scratchFolder(t)('large.safetensors');
  const entry = (_, i) => [
    `layer${i}.weight`,
    { dtype: 'F32', shape: [100, 250], data_offsets: [1e5 * i, 1e5 * (i + 1)] },
  ];
  writeFileSync(path, withHeader(Object.fromEntries(Array.from({ length: 5000 }, entry))));
  const weights = normal(1.25e6);
  for (let i = 0; i < 100; i++)
    appendFileSync(
      path,
      weights.map((value) => value * (1 + i / 100)),
    );
  await page.evaluate(() => {
    globalThis.longestTask = 0;
    new PerformanceObserver((list) => {
      longestTask = Math.max(longestTask, ...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: 'longtask' });
  });
  await page.setInputFiles('#file', path);
  await page.waitForSelector('#name >> text=large');
  await page.fill('#bits', '4');
  assert.match(await text('headline'), /^about 62\.\d+ MB/);
  await idle();
  assert.match(await text('headline'), /^62\.\d+ MB/);
  assert.match(await text('more'), /first 150 of 5000/);
  await page.fill('#filter', 'layer4999');
  assert.equal(await page.locator('#tensors tr').count(), 1);
  t.diagnostic(`the longest task took ${await page.evaluate(() => longestTask)} ms`);
  assert.equal(cli(['verify', await download()]).status, 0);
  await assertLooksRight('large');
  truncateSync(path, 2e9);
  await page.setInputFiles('#file', path).then(idle);
  assert.match(await text('problem'), /too large for a tab\. Use the command: npx tensorpress/);
  await assertLooksRight('too-large');
});

test('the kernels tab', async () => {
  await page.click('#show-kernels');
  await page.waitForSelector('text=CM3:');
  await page.selectOption('#unit', '2');
  await page.waitForSelector('text=as fast');
  assert.match(await text('matrices'), /^A 10 ?10\.5/);
  assert.match(await text('codes'), / 0 [01]+ /);
  assert.match(await text('topk'), /(\d+, ){4}\d+\./);
  await page.fill('#k', '100');
  assert.match(await text('topk'), /from 1 to 20/);
  await page.selectOption('#unit', '6');
  await page.selectOption('#kernel', '7').then(idle);
  await assertLooksRight('kernels');
});

test('an asset that failed to load can be tried again', async () => {
  server.quirks = (path) => /pictures/.test(path) && { status: 503 };
  await page.reload().then(idle);
  assert.match(await text('problem'), /did not load/);
  server.quirks = () => ({});
  await page.click('#retry');
  await page.waitForSelector('text=against the original');
});
