// What only a browser has: Cache Storage, service workers, and other origins.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, test } from 'node:test';
import { compress } from 'tensorpress';
import { inFirefox, launch, openPage } from '../browser/browser.js';
import { BLANK_PAGE, serve } from '../js/server.js';
import { layered, until } from '../js/support.js';
import { freshProject } from './support.js';

const { dist } = freshProject();
const [first, second] = [layered(9), layered(9, 20)];
const WORKER = `import { createFetch } from '/dist/decode.js';
  const packedFetch = createFetch();
  onactivate = (event) => event.waitUntil(clients.claim());
  onfetch = (event) => event.respondWith(packedFetch(event.request));`;
const site = await serve({ '/sw.js': WORKER }, { '/dist/': dist });
const host = await serve({ '/m.onnx.tpz': await compress(first) });
const browser = await launch();
after(async () => {
  await browser.close();
  site.close();
  host.close();
});
const lastByte = (bytes) => [bytes.length, bytes.at(-2)];

test('a service worker answers from the .tpz', async () => {
  const page = await openPage(browser, site.url);
  const seen = await page.evaluate(async (url) => {
    navigator.serviceWorker.register('/sw.js', { type: 'module' });
    await new Promise((resolve) =>
      navigator.serviceWorker.addEventListener('controllerchange', resolve),
    );
    const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
    return [bytes.length, bytes.at(-2)];
  }, `${host.url}/m.onnx`);
  assert.deepEqual(seen, lastByte(first));
});

test('ranges across origins need no preflight, even with Content-Range hidden', async () => {
  const page = await openPage(browser, site.url);
  for (const quirks of [{}, { gzip: true }]) {
    Object.assign(host, { log: [], quirks: () => ({ hideHeaders: true, ...quirks }) });
    assert.equal(
      await page.evaluate(
        async (url) => (await (await import('/dist/index.js')).inspect(url)).tensors.length,
        `${host.url}/m.onnx.tpz`,
      ),
      9,
    );
    assert.ok(host.log.every(({ method }) => method !== 'OPTIONS'));
    assert.ok(quirks.gzip || host.log.reduce((total, { sent }) => total + sent, 0) < 1e5);
  }
});

/** What a page on `site` gets from the host: the original's hash, or an error's code. */
const outcomeOf = (page, way, retryMs) =>
  page.evaluate(
    async ([url, way, retryMs]) => {
      const { createFetch, decompress } = await import('/dist/decode.js');
      const signal = AbortSignal.timeout(way === 'abort' ? 300 : 1e5);
      const viaFetch = async () => {
        const reader = (
          await createFetch({ onWarning() {}, retryMs })(url, { signal })
        ).body.getReader();
        const chunks = [];
        for (let next = await reader.read(); !next.done; next = await reader.read())
          chunks.push(next.value);
        return new Blob(chunks).arrayBuffer();
      };
      try {
        const source =
          way === 'memory' ? await (await fetch(`${url}.tpz`)).arrayBuffer() : `${url}.tpz`;
        const bytes = await (way === 'fetch'
          ? viaFetch()
          : decompress(source, { signal, retryMs }));
        return [...new Uint8Array(await crypto.subtle.digest('SHA-256', bytes))].join();
      } catch (error) {
        return error.name === 'TensorpressError' ? error.code : error.name;
      }
    },
    [`${host.url}/m.onnx`, way, retryMs],
  );
const RESTORED = createHash('sha256').update(first).digest().join();

test('a server that cuts, ignores ranges or answers wrongly gives the original or an error', async () => {
  const page = await openPage(browser, site.url);
  const packed = host.files['/m.onnx.tpz'];
  const other = await compress(second);
  const cut = { cutAt: 3e6 };
  for (const [expected, atFirst, later = atFirst] of [
    [RESTORED, cut],
    [RESTORED, { ...cut, hideHeaders: true }],
    [RESTORED, cut, { ignoreRanges: true }],
    [RESTORED, { ...cut, gzip: true }, { gzip: true }],
    [RESTORED, { cutAt: 10 }, {}],
    [RESTORED, { cutAt: 1000, body: other }, {}],
    [RESTORED, { status: 429 }, {}],
    ['CORRUPT', { body: packed.with(5e6, ~packed[5e6]) }],
    ['CORRUPT', { body: BLANK_PAGE }],
    ['TRUNCATED', { body: packed.subarray(0, 5e6) }],
    ['IO', { status: 500 }],
  ]) {
    for (const way of ['decompress', 'fetch']) {
      Object.assign(host, { log: [], quirks: () => (host.log.length === 0 ? atFirst : later) });
      const quirks = Object.keys({ ...atFirst, ...later });
      const retryMs = expected === RESTORED ? 60000 : 2000;
      assert.equal(await outcomeOf(page, way, retryMs), expected, `${way}, with ${quirks}`);
    }
  }
  assert.deepEqual(page.problems, []);
});

test('abort closes a stalled download', async () => {
  const page = await openPage(browser, site.url);
  Object.assign(host, { log: [], quirks: () => ({ stallAt: 2e6 }) });
  assert.equal(await outcomeOf(page, 'abort'), 'TimeoutError');
  await until(() => host.log.every(({ closed }) => closed));
});

test('a job ends where workers are forbidden, and where they die without a word', async () => {
  host.quirks = () => ({});
  site.quirks = () => ({ headers: { 'content-security-policy': "worker-src 'none'" } });
  // From memory: a slow download starts no worker.
  assert.equal(await outcomeOf(await openPage(browser, site.url), 'memory'), RESTORED);
  site.quirks = () => ({});
  const page = await openPage(browser, site.url);
  await page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    Object.defineProperty(navigator, 'hardwareConcurrency', { value: 2 });
    Worker.prototype.postMessage = function (request, transfer) {
      if (!request.task) return postMessage.call(this, request, transfer);
      this.terminate();
      globalThis.killed = true;
    };
  });
  await until(async () => {
    assert.equal(await outcomeOf(page, 'memory'), RESTORED);
    return page.evaluate(() => globalThis.killed);
  });
});

test('the cache keeps the compressed bytes, and notices a new version', async () => {
  const page = await openPage(browser, site.url);
  const load = async () => {
    host.log = [];
    const seen = await page.evaluate(async (url) => {
      const bytes = new Uint8Array(
        await (
          await (await import('/dist/decode.js')).createFetch({ cache: 'models' })(url)
        ).arrayBuffer(),
      );
      return [bytes.length, bytes.at(-2)];
    }, `${host.url}/m.onnx`);
    return [seen, host.log.some(({ sent }) => sent > 100)];
  };
  host.quirks = () => ({ hideHeaders: true });
  assert.deepEqual(await load(), [lastByte(first), true]);
  assert.deepEqual(await load(), [lastByte(first), false]);
  host.files['/m.onnx.tpz'] = await compress(second);
  assert.deepEqual(await load(), [lastByte(second), true]);

  for (const trouble of [{ status: 429 }, { status: 503 }, { drop: true }, { cutAt: 5 }]) {
    host.quirks = () => trouble;
    assert.deepEqual(await load(), [lastByte(second), false]);
  }
  for (const unclear of [
    { status: 401 },
    { status: 403 },
    { body: BLANK_PAGE, ignoreRanges: true },
  ]) {
    host.quirks = () => unclear;
    await load().catch(() => {});
    host.quirks = () => ({});
    assert.deepEqual(await load(), [lastByte(second), false]);
  }
  host.quirks = () => ({ status: 404 });
  await load();
  host.quirks = () => ({ cutAt: 2e6 });
  assert.deepEqual(await load(), [lastByte(second), true]);
  assert.deepEqual(await load(), [lastByte(second), false], 'a resumed download is cached too');
});

test('a 404 without CORS headers falls back to the plain file', async () => {
  const page = await openPage(browser, site.url);
  host.quirks = (path) => (path.endsWith('.tpz') ? { status: 404, noCors: true } : { body: first });
  assert.equal(await outcomeOf(page, 'fetch'), RESTORED);
});

/** Loads from another origin, once for each state of the host, and gives each length and last byte. */
async function visits(url) {
  const { decompress, listCache } = await import('/dist/decode.js');
  const seen = [];
  for (let visit = 0; visit < 5; visit++) {
    await fetch(`/visit-${visit}`);
    const bytes = await decompress(`${url}?sig=${visit}`, {
      cache: 'visits',
      cacheKey: ({ origin, pathname }) => origin + pathname,
      onWarning() {},
    });
    seen.push([bytes.length, bytes.at(-2), (await listCache('visits')).length]);
  }
  return seen;
}

for (const name of ['Chromium', 'Firefox']) {
  test(`${name}: the same version, a smaller one, a damaged one, and no host`, async () => {
    const smaller = layered(2, 40);
    const [large, small] = [await compress(first), await compress(smaller)];
    const states = [large, large, small, large.with(7e6, ~large[7e6])].map((body) => ({ body }));
    Object.assign(host, { log: [] });
    site.quirks = (path) => {
      const [, visit] = /visit-(\d)/.exec(path) ?? [];
      if (visit) host.quirks = () => ({ hideHeaders: true, ...(states[visit] ?? { drop: true }) });
    };
    const expression = `(${visits})('${host.url}/m.onnx.tpz')`;
    const seen =
      name === 'Firefox'
        ? await inFirefox(site, `await ${expression}`)
        : await (await openPage(browser, site.url)).evaluate(expression);
    const expected = [first, first, smaller, smaller, smaller];
    assert.deepEqual(
      seen,
      expected.map((bytes) => [...lastByte(bytes), 1]),
    );
    assert.deepEqual(
      host.log.flatMap(({ search, sent }) => (search === '?sig=1' ? sent : [])),
      [17],
    );
  });
}
