// What only a browser has: Cache Storage, service workers, and other origins.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { compress } from 'tensorpress';
import { launch, openPage } from '../browser/browser.js';
import { serve } from '../js/server.js';
import { layered } from '../js/support.js';
import { freshProject } from './support.js';

const { dist } = freshProject();
const [first, second] = [layered(9), layered(9, 20)];
const WORKER = `import { createFetch, init } from '/dist/decode.js';
  init({ wasm: '/dist/decode.wasm' });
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
});
