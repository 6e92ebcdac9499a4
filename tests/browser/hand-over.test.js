// What the demo hands over works: its downloads, its command and its loading code.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { compress, decompress } from 'tensorpress';
import { InferenceSession } from 'tensorpress/run';
import { fakeCaches } from '../js/fake-caches.js';
import { twoLayers } from '../js/networks.js';
import { SAMPLES } from '../js/samples.js';
import { assertBytes, fineTuned, normal, safetensors, scratchFolder } from '../js/support.js';
import {
  assertDownloadIsIn,
  assertLooksRight,
  copied,
  download,
  filesInDownload,
  give,
  giveFolder,
  giveSeveral,
  idle,
  page,
  rowsOf,
  runCommand,
  server,
  text,
  writeFolder,
} from './demo-page.js';

const modelOf = (values, name = 'w') => safetensors({ [name]: ['F32', [200, 200], values] });
const weights = (seed) => normal(40000, 0.02, seed);
const SHARDS = {
  'a.safetensors': modelOf(weights(1), 'a'),
  'more/b.safetensors': modelOf(weights(2), 'b'),
};

/** Runs the page's loading code beside these files, and gives the value that it declares. */
async function loaded(files) {
  for (const [name, bytes] of Object.entries(files ?? (await filesInDownload())))
    server.files[`/${name}`] = bytes;
  const code = (await copied('loading code'))
    .replace(/^import .*/gm, '')
    .replace(/const (?!options)\w+ =/, 'return');
  const run = new (async () => {}).constructor('InferenceSession', 'decompress', code);
  const fromServer = (open) => (url, options) => open(new URL(url, server.url), options);
  return run({ create: fromServer(InferenceSession.create) }, fromServer(decompress));
}

fakeCaches();
await idle();

test('a folder, or several files, give one zip with the bytes that the command gives, each time', async (t) => {
  const path = scratchFolder(t);
  const names = Object.keys(SAMPLES.tfjs).sort();
  await giveFolder(path('web'), { ...SAMPLES.tfjs, '.git/HEAD': 'ref' });
  assert.match(await text('snippets'), /loadLayersModel\("web\.tpz\/model\.json"/);
  await runCommand(path());
  assert.deepEqual(
    await assertDownloadIsIn(path()),
    names.map((name) => `web.tpz/${name}.tpz`),
  );
  await giveSeveral(SAMPLES.tfjs, '#file');
  await page.fill('#bits', '4').then(idle);
  const earlier = { 'model.json': 'mine', 'other.safetensors': modelOf(weights(3)) };
  writeFolder(path('web/model'), earlier);
  await runCommand(path('web'));
  assert.equal(readFileSync(path('web/model/model.json'), 'utf8'), 'mine');
  assert.equal(readdirSync(path('web/model.tpz')).length, names.length);
  assert.deepEqual(
    await assertDownloadIsIn(path('web')),
    names.map((name) => `model.tpz/${name}.tpz`),
  );
});

test('the loading code finds every shard, every graph, and a lone file in a subfolder', async (t) => {
  const path = scratchFolder(t);
  await giveFolder(path('shards'), SHARDS);
  await page.fill('#bits', '12.25').then(idle);
  const files = await loaded();
  for (const [name, bytes] of Object.entries(SHARDS)) assertBytes(files[name], bytes, name);

  await giveFolder(path('graphs'), {
    'a.onnx': twoLayers(),
    'onnx/b.onnx': twoLayers({ hidden: 64 }),
  });
  assert.deepEqual(
    Object.entries(await loaded()).map(([name, { outputNames }]) => [name, ...outputNames]),
    [
      ['a.onnx', 'y'],
      ['onnx/b.onnx', 'y'],
    ],
  );

  await giveFolder(path('lone'), { 'onnx/model.onnx': twoLayers() });
  assert.deepEqual((await loaded()).inputNames, ['x']);
  await runCommand(path());
  assert.deepEqual(await assertDownloadIsIn(path()), ['lone.tpz/onnx/model.onnx.tpz']);
  await page.fill('#bits', '4');
});

test('a typed size holds for the zip, however it is written, and one that is no size says so', async (t) => {
  const path = scratchFolder(t);
  const many = Array.from({ length: 20 }, (_, i) => [
    `part-${i}.safetensors`,
    modelOf(weights(i), `w${i}`),
  ]);
  await giveFolder(path('many'), Object.fromEntries(many));
  for (const typed of ['0,3', '0.3 MB', ' 300kb']) {
    await page.fill('#megabytes', typed).then(idle);
    const { size } = statSync(await download());
    assert.ok(size <= 300000 && size > 295000, `${typed}: ${size}`);
  }
  await runCommand(path());
  await assertDownloadIsIn(path());
  for (const typed of ['small', '1,000', '-1', '0']) {
    await page.fill('#megabytes', typed).then(idle);
    assert.match(await text('size-note'), /no size/);
    assert.equal(await text('bits-label'), '4 bits per weight');
  }
  await page.fill('#megabytes', '1 kB').then(idle);
  await page.click('#smallest').then(idle);
  assert.ok(statSync(await download()).size <= 1e6 * Number(await page.inputValue('#megabytes')));
});

test('a folder of .tpz files is restored, with the plain files in it', async (t) => {
  const path = scratchFolder(t);
  const packed = Object.entries(await compress(SHARDS)).map(([name, bytes]) => [
    `${name}.tpz`,
    bytes,
  ]);
  await giveFolder(path('m.tpz'), { ...Object.fromEntries(packed), 'README.md': 'Read me' });
  writeFolder(path('m'), { ...SHARDS, 'README.md': 'Read me' });
  assert.deepEqual(await assertDownloadIsIn(path()), [
    'm/README.md',
    'm/a.safetensors',
    'm/more/b.safetensors',
  ]);
  assert.match(
    await text('snippets'),
    /fetch\("m\.tpz\/README\.md"\).*decompress\("m\.tpz\/a\.safetensors\.tpz", options\)/,
  );
  await giveFolder(path('m'), Object.fromEntries(packed.slice(0, 1)));
  assert.match(await text('snippets'), /tensorpress compress m /);
  assert.match(await text('listing'), /^4 files opened.*more\/b\.safetensors, 160\.\d kB/);

  const [[name, small]] = packed;
  await giveFolder(path('mixed'), {
    [name]: small,
    'large.safetensors': modelOf(weights(5), 'large'),
  });
  assertBytes((await filesInDownload())['mixed/a.safetensors'], SHARDS['a.safetensors']);
});

test("the page's own zip is restored", async (t) => {
  await giveFolder(scratchFolder(t)('shards'), SHARDS);
  await page.fill('#bits', '12.25').then(idle);
  await give('shards.tpz.zip', readFileSync(await download()));
  const files = await filesInDownload();
  for (const [name, bytes] of Object.entries(SHARDS)) assertBytes(files[`shards/${name}`], bytes);
  await give('m.safetensors', modelOf(weights(1)));
  await page.fill('#bits', '4');
});

test('the update fits the .tpz that was shipped, also under one name, and can be undone', async (t) => {
  const path = scratchFolder(t);
  const [first, second] = [modelOf(weights(1)), modelOf(fineTuned(weights(1)))];
  const shipped = await compress(first, { bits: 4.25 });
  writeFolder(path(), { 'm.safetensors': second, 'm.safetensors.tpz': shipped });
  await give('under-another-name', shipped);
  assertBytes(readFileSync(await download()), await decompress(shipped));
  await give('m.safetensors', second);
  await page.fill('#bits', '4').then(idle);
  await give('m.safetensors', first, '#shipped');
  assert.match(await text('problem'), /plain model.*the very \.tpz that your users hold/);
  await give('m.safetensors.tpz', shipped, '#shipped');
  const [whole, update] = [
    readFileSync(await download()),
    readFileSync(await download('#download-update')),
  ];
  assertBytes(await decompress(update, { base: shipped }), await decompress(whole));
  await assertLooksRight('update');

  await runCommand(path());
  const [name] = /m\.safetensors\.tpz\.from-\w+/.exec(await text('download-update'));
  assertBytes(readFileSync(path('next', name)), update);
  assertBytes(readFileSync(path('next', 'm.safetensors.tpz')), whole);
  assertBytes(readFileSync(path('m.safetensors.tpz')), shipped);
  await loaded({ 'm.safetensors.tpz': shipped });
  server.log = [];
  assertBytes(
    await loaded({ 'm.safetensors.tpz': whole, [name]: update }),
    await decompress(whole),
  );
  assert.ok(server.log.reduce((total, { sent }) => total + sent, 0) < update.length + 1000);

  await page.click('#remove-shipped').then(idle);
  assert.doesNotMatch(await text('bars'), /update/);
  assert.doesNotMatch(await text('snippets'), /--base/);

  await giveSeveral({ 'm.safetensors.tpz': shipped, [name]: update }, '#file');
  assertBytes(readFileSync(await download()), await decompress(whole));
  assert.doesNotMatch(await page.textContent('main'), /NaN/);
  await give(name, update);
  assert.match(await text('problem'), /^Problem: m\.safe.* is an update\. Open it together with/);
});

test("a folder's update is said to pay where it does, and only there", async (t) => {
  const path = scratchFolder(t);
  const shippedOf = async (files) =>
    Object.fromEntries(
      Object.entries(await compress(files, { bits: 4 })).map(([name, bytes]) => [
        `${name}.tpz`,
        bytes,
      ]),
    );
  await giveFolder(path('new'), {
    ...SHARDS,
    'a.safetensors': modelOf(fineTuned(weights(1)), 'a'),
    'config.json': Buffer.from('{}'),
    'added.safetensors': modelOf(weights(7), 'added'),
  });
  await giveFolder(
    path('old.tpz'),
    await shippedOf({ ...SHARDS, 'config.json': Buffer.from('{}') }),
    '#shipped',
  );
  assert.match(await text('update-note'), /Upload both/);
  const [whole, updates] = [await filesInDownload(), await filesInDownload('#download-update')];
  const bytes = whole['new.tpz/added.safetensors.tpz'].length + Object.values(updates)[0].length;
  assert.equal((await rowsOf('bars')).at(-1)[1], `${(bytes / 1e3).toFixed(1)} kB`);
  await runCommand(path());
  assert.match(
    (await assertDownloadIsIn(path(), '#download-update'))[0],
    /^new\.tpz\/a\.safetensors\.tpz\.from-/,
  );
  await page.click('#remove-shipped').then(idle);
  await giveFolder(
    path('other.tpz'),
    await shippedOf({ 'a.safetensors': modelOf(weights(9), 'a') }),
    '#shipped',
  );
  assert.equal(await text('update-note'), 'An update from other.tpz would not pay.');
});
