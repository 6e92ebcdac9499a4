// The cache across versions, in Chromium, with the bytes on the wire counted.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { compress, decompress, inspect } from 'tensorpress';
import { launch, openPage } from '../browser/browser.js';
import { serve } from '../js/server.js';
import { fineTuned, layered, normal, safetensors, until } from '../js/support.js';
import { freshProject } from './support.js';

const server = await serve({}, { '/dist/': freshProject().dist });
const browser = await launch();
after(() => browser.close().then(server.close));
const hashOf = (bytes) => createHash('sha256').update(bytes).digest().join();

const versions = [];
for (let values = normal(1e6); versions.length < 5; values = fineTuned(values, versions.length)) {
  const model = safetensors({ w: ['F32', [1000, 1000], values] });
  const options = { bits: 5, base: versions.at(-1)?.whole };
  const whole = await compress(model, { ...options, whole: true });
  const update = await compress(model, options);
  versions.push({
    whole,
    update,
    from: (await inspect(update)).updateFrom,
    hash: hashOf(await decompress(whole)),
  });
}

function publish(path, { whole, update, from }) {
  server.files[`${path}.tpz`] = whole;
  if (from) server.files[`${path}.tpz.from-${from}`] = update;
}

/** The hash of what the page gets, and the bytes that it took. */
async function load(page, path, options = { cache: 'models', updates: true }) {
  server.log = [];
  const hash = await page.evaluate(
    async ([path, options]) => {
      const { createFetch, decompress } = await import('/dist/decode.js');
      const bytes = await (path.endsWith('.tpz')
        ? decompress(path, options)
        : (await createFetch(options)(path)).arrayBuffer());
      return [...new Uint8Array(await crypto.subtle.digest('SHA-256', bytes))].join();
    },
    [path, options],
  );
  return {
    hash,
    sent: server.log.reduce(
      (total, { path, sent }) => total + (path.includes('.tpz') ? sent : 0),
      0,
    ),
  };
}

async function assertLoads(page, path, { hash }, expected, options) {
  const got = await load(page, path, options);
  assert.equal(got.hash, hash);
  assert.ok(
    got.sent >= expected.length && got.sent < expected.length + 1000,
    `${got.sent} bytes for ${expected.length}`,
  );
}

test('from version 1 to 5 at one URL: three updates, each good offline, and then the whole file', async () => {
  const page = await openPage(browser, server.url);
  for (const [i, version] of versions.entries()) {
    assert.ok(i === 0 || version.update.length < 0.3 * version.whole.length);
    publish('/same.bin', version);
    await assertLoads(page, '/same.bin', version, i % 4 === 0 ? version.whole : version.update);
    await assertLoads(page, '/same.bin', version, []);
    server.quirks = (path) => path.includes('.tpz') && { drop: true };
    await page.reload();
    await assertLoads(page, '/same.bin', version, []);
    server.quirks = () => ({});
  }
});

test('hashed URLs, from a cache that was filled without updates; then listing and pruning', async () => {
  const page = await openPage(browser, server.url);
  for (const [i, version] of versions.slice(0, 3).entries()) {
    publish(`/m-${i}f3a.bin`, version);
    await assertLoads(page, `/m-${i}f3a.bin.tpz`, version, i ? version.update : version.whole, {
      cache: 'models',
      updates: i > 0,
    });
    assert.ok(i > 0 || !server.log.some(({ path }) => /update/.test(path)));
  }
  const [before, removed, left] = await page.evaluate(async () => {
    const { listCache, pruneCache } = await import('/dist/decode.js');
    return [
      await listCache('models'),
      await pruneCache('models', ['/m-2f3a.bin']),
      await listCache('models'),
    ];
  });
  assert.deepEqual(before[0], {
    url: `${server.url}/m-0f3a.bin.tpz`,
    bytes: versions[0].whole.length,
  });
  assert.deepEqual([removed, left], [[before[0].url, before[1].url], [before[2]]]);
  await assertLoads(page, '/m-2f3a.bin', versions[2], []);
});

test('an update that is missing, damaged, cut off or for another version gives way to the whole file', async () => {
  const [first, second] = versions;
  const other = await compress(await decompress(versions[3].whole), { bits: 5, base: first.whole });
  for (const quirks of [
    { status: 404 },
    { body: second.update.with(9000, ~second.update[9000]) },
    { body: second.update.subarray(0, 9000) },
    { body: other },
  ]) {
    const page = await openPage(browser, server.url);
    publish('/amiss.bin', first);
    await load(page, '/amiss.bin');
    publish('/amiss.bin', second);
    server.quirks = (path) => path.includes('.from-') && quirks;
    assert.equal((await load(page, '/amiss.bin')).hash, second.hash);
    await assertLoads(page, '/amiss.bin', second, []);
    server.quirks = () => ({});
  }
});

test('a tab that closes during an update leaves the old version, and two tabs may update at once', async () => {
  const page = await openPage(browser, server.url);
  const newTab = () =>
    page
      .context()
      .newPage()
      .then((tab) => tab.goto(server.url).then(() => tab));
  publish('/tabs.bin', versions[0]);
  await load(page, '/tabs.bin');
  publish('/tabs.bin', versions[1]);
  server.quirks = (path) => path.includes('.from-') && { stallAt: 9000 };
  const closing = await newTab();
  await Promise.all([
    closing.waitForResponse(/from-/).then(() => closing.close()),
    assert.rejects(load(closing, '/tabs.bin')),
  ]);
  server.quirks = (path) => path.includes('.tpz') && { drop: true };
  await assertLoads(page, '/tabs.bin', versions[0], []);
  server.quirks = () => ({});
  for (const { hash } of await Promise.all(
    [page, await newTab()].map((tab) => load(tab, '/tabs.bin')),
  ))
    assert.equal(hash, versions[1].hash);
  await assertLoads(page, '/tabs.bin', versions[1], []);
});

test('a download that a closed tab cut off goes on from where it was', async () => {
  const model = layered(9);
  const packed = await compress(model);
  server.files['/long.bin.tpz'] = packed;
  const page = await openPage(browser, server.url);
  const closing = await page.context().newPage();
  await closing.goto(server.url);
  server.quirks = (path) => path.includes('.tpz') && { stallAt: 6.5e6 };
  const cutOff = assert.rejects(load(closing, '/long.bin'));
  const cachedBytes = () =>
    page.evaluate(
      async () => (await (await import('/dist/decode.js')).listCache('models'))[0]?.bytes ?? 0,
    );
  await until(async () => (await cachedBytes()) >= 4e6);
  await closing.close();
  await cutOff;
  server.quirks = () => ({});
  const { hash, sent } = await load(page, '/long.bin');
  assert.deepEqual(
    [hash, sent < packed.length - 4e6, await cachedBytes()],
    [hashOf(model), true, packed.length],
  );
});
