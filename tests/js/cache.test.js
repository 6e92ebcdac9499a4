// The cache, against a host on the loopback address.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { after, beforeEach, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { compress, inspect } from 'tensorpress';
import { createFetch, decompress, decompressStream, listCache } from 'tensorpress/decode';
import { compressFile } from 'tensorpress/node';
import { setUpTransformers } from 'tensorpress/transformers';
import { fakeCaches } from './fake-caches.js';
import { BLANK_PAGE, serve } from './server.js';
import {
  assertBytes,
  failure,
  fineTuned,
  normal,
  readAll,
  safetensors,
  scratchFolder,
  warningsOf,
} from './support.js';

const host = await serve();
after(host.close);
const url = `${host.url}/m.bin`;
const path = scratchFolder({ after });

/** `files` are what a deploy uploads. */
async function versionOf(values, split, base) {
  const original = safetensors({ w: ['F32', [values.length / 100, 100], values] });
  const name = `v${readdirSync(path()).length}-`;
  writeFileSync(path(name), original);
  await compressFile(path(name), path(`${name}m.bin.tpz`), { split, base });
  const own = readdirSync(path()).filter((file) => file.startsWith(`${name}m`));
  const files = own.map((file) => [`/${file.slice(name.length)}`, readFileSync(path(file))]);
  return { original, files: Object.fromEntries(files), path: path(`${name}m.bin.tpz`) };
}

const weights = normal(10000);
const first = await versionOf(weights);
const tuned = await versionOf(fineTuned(weights), undefined, first.path);
const split = await versionOf(normal(10000, 0.02, 2), 12000);
const otherSplit = await versionOf(normal(7000, 0.02, 3), 12000);
const small = await versionOf(normal(2000, 0.02, 4));
const VERSIONS = [first, tuned, split, otherSplit, small];

const deploy = ({ files }) => Object.assign(host, { files: { ...files } });
const WAYS = {
  decompress: (options, query = '') => decompress(`${url}.tpz${query}`, options),
  stream: (options) => readAll(decompressStream(`${url}.tpz`, options)),
  fetch: async (options) => {
    const response = await createFetch(options)(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return readAll(response.body);
  },
};
const load = (options, query) => WAYS.decompress({ cache: 'c', ...options }, query);
const sent = () => host.log.splice(0).reduce((total, { sent }) => total + sent, 0);

let storage;
beforeEach(() => {
  storage = fakeCaches();
  Object.assign(host, { log: [], quirks: () => ({}) });
});

test('through any history, a visitor who had a model gets a whole one that the host has served', async () => {
  const damaged = (path) => {
    const file = host.files[path];
    return file && { body: file.with(file.length >> 1, ~file[file.length >> 1]) };
  };
  const isLater = (path) => /\.\d+$/.test(path);
  const TROUBLES = {
    none: () => ({}),
    noRanges: () => ({ ignoreRanges: true }),
    noTags: () => ({ ignoreRanges: true, noValidator: true }),
    down: () => ({ drop: true }),
    silent: () => ({ hang: true }),
    busy: () => ({ status: 503 }),
    forbidden: () => ({ status: 403 }),
    page: () => ({ body: BLANK_PAGE, ignoreRanges: true }),
    damaged,
    short: (path) => host.files[path] && { body: host.files[path].subarray(0, 3000) },
    stalls: () => ({ stallAt: 3000, ignoreRanges: true }),
    cuts: () => ({ cutAt: 3000, ignoreRanges: true }),
    partsMissing: (path) => isLater(path) && { status: 404 },
    betweenParts: (path) => isLater(path) && { body: otherSplit.files[path] ?? '?' },
    gone: () => ({ status: 410 }),
  };
  const visit = fc.record({
    deployed: fc.option(fc.nat(VERSIONS.length - 1)),
    leavesOldFiles: fc.boolean(),
    trouble: fc.oneof(fc.constant('none'), fc.constantFrom(...Object.keys(TROUBLES))),
    isFull: fc.constantFrom(false, false, false, true),
    tabs: fc.array(fc.constantFrom(...Object.keys(WAYS)), { minLength: 1, maxLength: 2 }),
    revalidate: fc.constantFrom('first', 'first', 'later', 'never'),
    updates: fc.boolean(),
  });
  let fallbacks = 0;
  const holds = async (visits) => {
    storage = fakeCaches();
    deploy(first);
    const served = new Set([first]);
    let [latest, hasModel] = [first, false];
    for (const { deployed, leavesOldFiles, trouble, isFull, tabs, ...options } of visits) {
      latest = VERSIONS[deployed] ?? latest;
      host.files = { ...(leavesOldFiles && host.files), ...latest.files };
      served.add(latest);
      host.quirks = TROUBLES[trouble];
      storage.quota = isFull ? 0 : Infinity;
      const tab = new AbortController();
      const job = { ...options, cache: 'c', stallMs: 150, retryMs: 0, signal: tab.signal };
      const results = await Promise.allSettled(
        tabs.map((way) => WAYS[way]({ ...job, onWarning() {} })),
      );
      // The tabs close, perhaps during a refresh.
      await pause(5);
      tab.abort();
      await pause(5);
      hasModel &&= trouble !== 'gone';
      for (const { value, reason } of results) {
        if (hasModel) assert.ifError(reason);
        if (!value) continue;
        const got = [...served].find(({ original }) => Buffer.compare(original, value) === 0);
        assert.ok(got, 'the host never served that');
        const isSound = ['none', 'noRanges', 'noTags'].includes(trouble);
        if (isSound && options.revalidate === 'first') assert.equal(got, latest);
        if (got !== latest) fallbacks++;
      }
      hasModel ||= !isFull && trouble !== 'gone' && results.some(({ value }) => value);
      assert.ok(storage.entries.size <= 1, [...storage.entries.keys()].join());
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(visit, { minLength: 6, maxLength: 10 }), holds), {
    seed: 1,
    numRuns: 30,
    endOnFailure: true,
  });
  assert.ok(fallbacks > 20, `the old version was needed only ${fallbacks} times`);
});

test('a bad new version gives the old one, with a warning', async () => {
  deploy(split);
  await load();
  deploy({ files: { ...otherSplit.files, '/m.bin.tpz.1': split.files['/m.bin.tpz.1'] } });
  const { result, codes, text } = await warningsOf(load);
  assertBytes(result, split.original);
  assert.deepEqual(codes, ['OLD_VERSION']);
  assert.match(text, /part 1 belongs to another file/);
});

test('revalidate: never asks nothing, later refreshes for the next visit, first waits once', async () => {
  deploy(first);
  await load({ revalidate: 'never' });
  deploy(small);
  host.log = [];
  assertBytes(await load({ revalidate: 'never' }), first.original);
  assert.deepEqual(host.log, []);
  assertBytes(await load({ revalidate: 'later' }), first.original);
  while ((await listCache('c'))[0].bytes > 1e4) await pause(10);
  assertBytes(await load({ revalidate: 'never' }), small.original);

  host.quirks = () => ({ hang: true });
  const tab = new AbortController();
  const start = performance.now();
  for (let file = 0; file < 4; file++)
    assertBytes(await load({ signal: tab.signal }), small.original);
  tab.abort();
  assert.ok(performance.now() - start < 6000, 'it waited for a second file');
  await assert.rejects(load({ revalidate: 'soon' }), failure('INVALID_ARGUMENT', /first, later/));
});

test('a signed URL is neither downloaded nor stored again, and ?v= still names a version', async () => {
  deploy(first);
  for (const name of ['sig', 'X-Amz-Signature', 'ticket']) {
    storage = fakeCaches();
    await load({}, `?${name}=1`);
    sent();
    assertBytes(await load({}, `?${name}=2`), first.original);
    assert.deepEqual([sent(), storage.entries.size], [17, 1]);
    assertBytes(await load({ fetch: () => Promise.reject() }, `?${name}=2`), first.original);
  }
  await load({}, '?v=1');
  deploy(small);
  assertBytes(await load({ revalidate: 'never' }, '?v=2'), small.original);
});

test('a host without ranges gets updates', async () => {
  host.quirks = () => ({ ignoreRanges: true });
  deploy(first);
  await load();
  deploy(tuned);
  assertBytes(await load({ updates: true }), tuned.original);
  const update = Object.values(tuned.files)[1];
  assert.ok((await inspect(update)).updateFrom);
  const stored = [{ url: `${url}.tpz`, bytes: first.files['/m.bin.tpz'].length + update.length }];
  assert.deepEqual(await listCache('c'), stored);
  assertBytes(await load({ updates: true }), tuned.original);
  assert.deepEqual(await listCache('c'), stored);
});

test('a damaged entry is downloaded again', async () => {
  deploy(first);
  for (const way of Object.values(WAYS)) {
    await load();
    storage.entries.get(`${url}.tpz`).body[5000] ^= 1;
    assertBytes(await way({ cache: 'c' }), first.original);
  }
});

test('parts that were cached one by one become one entry, unless they are of two versions', async () => {
  const entriesOf = (files) =>
    new Map(Object.entries(files).map(([path, body]) => [host.url + path, { body }]));
  host.quirks = () => ({ drop: true });
  storage = fakeCaches(entriesOf(split.files));
  assertBytes(await load(), split.original);
  assert.deepEqual([...storage.entries.keys()], [`${url}.tpz`]);

  host.quirks = () => ({});
  deploy(otherSplit);
  storage = fakeCaches(entriesOf({ ...split.files, '/m.bin.tpz': otherSplit.files['/m.bin.tpz'] }));
  assertBytes(await WAYS.stream({ cache: 'c', revalidate: 'never' }), otherSplit.original);
  assert.equal(storage.entries.size, 1);
});

test('a file that has no .tpz is cached too, and gives way to one', async () => {
  const options = { cache: 'c', onWarning() {} };
  deploy({ files: { '/m.bin': first.original } });
  await WAYS.fetch(options);
  sent();
  assertBytes(await WAYS.fetch(options), first.original);
  assert.equal(sent(), 1);
  deploy(small);
  assertBytes(await WAYS.fetch(options), small.original);
  assert.deepEqual([...storage.entries.keys()], [`${url}.tpz`]);
});

test('the URLs of extensions and app shells are answered and cached', async () => {
  const packed = await compress(first.original);
  for (const home of ['chrome-extension://abc', 'capacitor://localhost', 'tauri://localhost']) {
    storage = fakeCaches();
    const fetch = async (asked) => new Response(asked.endsWith('.tpz') ? packed : 'wrong');
    const response = await createFetch({ fetch, cache: 'c' })(`${home}/m.bin`);
    assertBytes(await readAll(response.body), first.original);
    assert.deepEqual(await listCache('c'), [{ url: `${home}/m.bin.tpz`, bytes: packed.length }]);
  }
});

test('setting transformers.js up again downloads nothing again', async () => {
  deploy({ files: { '/models/m/m.bin.tpz': first.files['/m.bin.tpz'] } });
  const env = { remotePathTemplate: '', fetch };
  const file = `${host.url}/models/m/m.bin`;
  for (const mostBytes of [Infinity, 100]) {
    setUpTransformers(env, { models: `${host.url}/models/` });
    const response = (await env.customCache.match(file)) ?? (await env.fetch(file));
    assertBytes(await readAll(response.body), first.original);
    assert.ok(sent() < mostBytes);
  }
});
