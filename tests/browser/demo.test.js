// Set SCREENSHOTS to a folder to get a picture of every state, at both widths.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import axe from 'axe-core';
import { compress } from 'tensorpress';
import { build } from 'vite';
import { installPackages, root } from '../../scripts/shell.js';
import { npy, SAMPLES } from '../js/samples.js';
import { serve } from '../js/server.js';
import {
  assertBytes,
  CLI,
  cli,
  layered,
  noise,
  normal,
  safetensors,
  sample,
  scratchFolder,
  withHeader,
} from '../js/support.js';
import { launch, openPage } from './browser.js';

installPackages(join(root, 'web-demo'));
await build({ root: join(root, 'web-demo'), logLevel: 'error' });
const server = await serve(
  { '/remote.onnx': SAMPLES.onnx, '/slow.safetensors': layered(2) },
  { '/': join(root, 'web-demo/dist') },
);
delete server.files['/index.html'];
server.quirks = (path) =>
  ({
    '/slow.safetensors': { stallAt: 1e6 },
    '/cut': { body: sample(), cutAt: 1e5 },
    '/huge': { body: sample(), stallAt: 1e5, headers: { 'content-length': 2e9 } },
  })[path];
const browser = await launch();
after(() => browser.close().then(server.close));
const page = await openPage(browser, server.url, {
  viewport: { width: 1200, height: 900 },
  permissions: ['clipboard-read', 'clipboard-write'],
});
page.setDefaultTimeout(120000);

const idle = () => page.waitForSelector('body[data-busy=false]');
const text = (id) => page.textContent(`#${id}`);
const give = (name, bytes, input = '#file') =>
  page.setInputFiles(input, { name, mimeType: '', buffer: Buffer.from(bytes) }).then(idle);

const fetchRemote = (address) =>
  page.fill('#address', address).then(() => page.press('#address', 'Enter'));

async function download() {
  const [file] = await Promise.all([page.waitForEvent('download'), page.click('#downloads a')]);
  return file.path();
}

async function assertLooksRight(state) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [380, 'dark'],
    [1200, 'light'],
  ]) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    assert.deepEqual(
      violations
        .filter(({ impact }) => /serious|critical/.test(impact))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
    );
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${state} overflows at ${width}`,
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${state}-${width}.png`),
        fullPage: true,
      });
  }
  assert.deepEqual(page.problems, []);
}

test('it opens working, on the sample', async () => {
  await idle();
  assert.match(await text('cost'), /Accuracy 9\d\.\d%, against the original's 9\d\.\d%/);
  assert.match(await text('bars'), /original1\.04 MB.*gzip9\d\d.*\.tpz16\d/);
  assert.equal(await page.locator('#maps canvas').count(), 2);
  await assertLooksRight('sample');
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
  await page.click('[aria-label="Copy the command"]');
  const command = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal(
    command,
    'npx tensorpress compress fashion.safetensors --bits 2 --keep=conv2.weight',
  );
  const path = scratchFolder(t);
  writeFileSync(path('fashion.safetensors'), sample());
  execSync(command.replace('npx tensorpress', `node '${CLI}'`), { cwd: path() });
  const file = await download();
  assert.equal(cli(['verify', file]).status, 0);
  assertBytes(readFileSync(file), readFileSync(path('fashion.safetensors.tpz')));
  await page.fill('#megabytes', '0.3');
  await page.press('#megabytes', 'Enter');
  await idle();
  assert.match(await text('headline'), /^29\d\.\d kB/);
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
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(bytes)], 'm.onnx.tpz'));
      dispatchEvent(new DragEvent('drop', { dataTransfer }));
    },
    [...(await compress(SAMPLES.onnx))],
  );
  await idle();
  assertBytes(readFileSync(await download()), SAMPLES.onnx);
  await assertLooksRight('tpz');
});

test('a folder, and a remote ONNX model with sample inputs', async (t) => {
  const path = scratchFolder(t);
  mkdirSync(path('web'));
  for (const [name, bytes] of Object.entries(SAMPLES.tfjs)) writeFileSync(path('web', name), bytes);
  await page.setInputFiles('#folder', path('web'));
  await page.waitForSelector('text=loadLayersModel');
  assert.equal(await page.locator('#downloads a').count(), 3);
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
  assert.match(await text('cost'), /differ from the original's by \d+\.\d%/);
  await assertLooksRight('onnx');
});

test('bad input says what to do, a download can be cancelled, and the page goes on', async () => {
  for (const [bytes, pattern] of [
    [new Uint8Array(), /empty\. Choose/],
    [sample().subarray(0, 5000), /download it again/],
    [noise(999), /No tensors.*export/],
  ]) {
    await give('bad', bytes);
    assert.match(await text('problem'), pattern);
  }
  for (const [name, pattern] of [
    ['cut', /broke off\. Check the address/],
    ['huge', /too large for a tab\. Use the command/],
    ['missing', /404\. Check the address/],
  ]) {
    await fetchRemote(`${server.url}/${name}`).then(idle);
    assert.match(await text('problem'), pattern);
  }
  await assertLooksRight('problem');
  await fetchRemote(`${server.url}/slow.safetensors`);
  await page.click('#cancel');
  await idle();
  assert.equal(await text('status'), 'Cancelled.');
});

test('500 MB in 5,000 tensors can be worked with, and a larger file points to the command', async (t) => {
  const path = scratchFolder(t)('large.safetensors');
  const entry = (_, i) => [
    `layer${i}.weight`,
    { dtype: 'F32', shape: [100, 250], data_offsets: [1e5 * i, 1e5 * (i + 1)] },
  ];
  writeFileSync(path, withHeader(Object.fromEntries(Array.from({ length: 5000 }, entry))));
  const weights = normal(1.25e6);
  for (let i = 0; i < 100; i++) appendFileSync(path, weights);
  await page.evaluate(() => {
    globalThis.longestTask = 0;
    new PerformanceObserver((list) => {
      longestTask = Math.max(longestTask, ...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: 'longtask' });
  });
  await page.setInputFiles('#file', path);
  await page.waitForSelector('#downloads:empty', { state: 'attached' });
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
  assert.match(await text('matrices'), /^A\n +1 +0\n +1 +0\.5\n/);
  assert.match(await text('codes'), / 0 {2}[01]+\n/);
  assert.match(await text('topk'), /(\d+, ){4}\d+\./);
  await assertLooksRight('kernels');
});
