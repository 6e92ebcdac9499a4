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
  noise,
  normal,
  readAll,
  safetensors,
  scratchFolder,
  until,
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
// As large as `tuned`, so that an update to that is left over and nothing but the bytes can tell.
const [exact, exactTuned, exactThird] = await versionsOfOneSize();
const VERSIONS = [first, tuned, split, otherSplit, small, exact, exactTuned, exactThird];

async function versionsOfOneSize() {
  const values = new Float32Array(noise(40000).buffer);
  const one = await versionOf(values);
  return [
    one,
    await versionOf(values.with(0, 1), undefined, one.path),
    await versionOf(values.with(0, 2)),
  ];
}

const deploy = ({ files }) => Object.assign(host, { files: { ...files } });
const WAYS = {
  decompress: (options, query = '') => decompress(`${url}.tpz${query}`, options),
  stream: (options) => readAll(decompressStream(`${url}.tpz`, options)),
  fetch: async (options, query = '') => {
    const response = await createFetch(options)(url + query);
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

test('through any history, a URL gives only a model that the host has served for that very URL', async () => {
  const QUERIES = ['', '?token=a', '?token=b', '?sku=1', '?sku=2', '?sr=8000', '?sr=16000'];
  const SAME_DATE = {
    noValidator: true,
    headers: { 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' },
  };
  const TROUBLES = {
    none: {},
    down: { drop: true },
    silent: { hang: true },
    sameDate: { ...SAME_DATE, ignoreRanges: true },
    sameTag: { ignoreRanges: true, headers: { etag: '"1"' } },
  };
  const models = [first, small, exact, exactThird];
  const visit = fc.record({
    query: fc.nat(QUERIES.length - 1),
    trouble: fc.constantFrom(...Object.keys(TROUBLES)),
    revalidate: fc.constantFrom('first', 'later', 'never'),
    way: fc.constantFrom('decompress', 'fetch'),
  });
  let refusals = 0;
  const holds = async (visits) => {
    storage = fakeCaches();
    for (const { query, trouble, revalidate, way } of visits) {
      const model = models[query % models.length];
      deploy(model);
      host.quirks = () => TROUBLES[trouble];
      const tab = new AbortController();
      const job = {
        cache: 'c',
        revalidate,
        stallMs: 60,
        retryMs: 0,
        signal: tab.signal,
        onWarning() {},
      };
      const bytes = await WAYS[way](job, QUERIES[query]).catch(() => undefined);
      tab.abort();
      if (bytes) assertBytes(bytes, model.original, `${QUERIES[query]} gave another model`);
      else refusals++;
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(visit, { minLength: 6, maxLength: 8 }), holds), {
    seed: 1,
    numRuns: 12,
    endOnFailure: true,
  });
  assert.ok(refusals > 5, `only ${refusals} visits found nothing`);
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
  await until(async () => (await listCache('c'))[0].bytes <= 1e4);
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

test('with cacheKey, a signed URL starts offline, also from an entry that was made without it', async () => {
  const offline = () => Promise.reject(new TypeError('offline'));
  deploy(first);
  for (const cacheKey of [
    (url) => url.origin + url.pathname,
    (url) => url.pathname,
    () => 'the model #1',
  ]) {
    for (const atFirst of [cacheKey, undefined]) {
      storage = fakeCaches();
      await load({ cacheKey: atFirst }, '?sig=1');
      await assert.rejects(load({ fetch: offline }, '?sig=2'), failure('IO'));
      assertBytes(await load({ fetch: offline, cacheKey }, '?sig=2'), first.original);
      assertBytes(await WAYS.fetch({ cache: 'c', cacheKey }, '?sig=3'), first.original);
      assert.equal(storage.entries.size, 1);
    }
  }
  await assert.rejects(
    load({ cacheKey: () => {} }),
    failure('INVALID_ARGUMENT', /return a string/),
  );
});

test('an update is taken only where the host proves that it leads to its file', async () => {
  assert.equal(exactTuned.files['/m.bin.tpz'].length, exactThird.files['/m.bin.tpz'].length);
  const update = Object.values(exactTuned.files)[1];
  assert.ok((await inspect(update)).updateFrom);
  for (const ignoreRanges of [true, false]) {
    storage = fakeCaches();
    host.quirks = () => ({ ignoreRanges });
    deploy(exact);
    await load();
    deploy({ files: { ...exactTuned.files, ...exactThird.files } });
    assertBytes(await load({ updates: true }), exactThird.original);
  }

  storage = fakeCaches();
  deploy(exact);
  await load();
  deploy(exactTuned);
  assertBytes(await load({ updates: true }), exactTuned.original);
  const bytes = exact.files['/m.bin.tpz'].length + update.length;
  assert.deepEqual(await listCache('c'), [{ url: `${url}.tpz`, bytes }]);

  // A released decoder could store the tag of version 3 beside the update to version 2.
  const { headers } = storage.entries.get(`${url}.tpz`);
  const layout = headers.find(([name]) => name === 'tensorpress-chain');
  layout[1] = layout[1].replace('"part"', '"tag":"third","part"');
  deploy(exactThird);
  host.quirks = () => ({ ignoreRanges: true, headers: { etag: '"third"' } });
  assertBytes(await load({ updates: true }), exactThird.original);
});

test('a part that a signature does not cover is explained', async () => {
  deploy(split);
  host.quirks = (path) => path.endsWith('.1') && { status: 403 };
  for (const cache of ['c', undefined])
    await assert.rejects(
      load({ cache }, '?sig=1'),
      failure('IO|TRUNCATED', /403.*sign the folder/),
    );
});

test("transformers.js's headers reach a private model, and its new versions", async () => {
  host.quirks = (_, { headers }) => headers.authorization !== 'secret' && { status: 401 };
  const file = `${host.url}/models/m/m.bin`;
  for (const { files, original } of [first, first, small]) {
    deploy({ files: { '/models/m/m.bin.tpz': files['/m.bin.tpz'] } });
    const env = { remotePathTemplate: '', fetch };
    setUpTransformers(env, { models: `${host.url}/models/`, onWarning: assert.fail });
    const response =
      (await env.customCache.match(file)) ??
      (await env.fetch(file, { headers: { authorization: 'secret' } }));
    assertBytes(await readAll(response.body), original);
  }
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
