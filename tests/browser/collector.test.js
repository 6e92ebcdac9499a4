// A load goes on, whenever the browser collects its garbage.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { compress } from 'tensorpress';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { layered } from '../js/support.js';
import { launch, openPage } from './browser.js';

const LOADS = 10;

test('a cached model arrives while nothing but its load refers to it', async (t) => {
  const original = layered(3);
  const server = await serve(
    { '/m.onnx.tpz': await compress(original) },
    { '/dist/': join(root, 'dist') },
  );
  const browser = await launch(['--js-flags=--expose-gc']);
  t.after(() => browser.close().then(server.close));
  const page = await openPage(browser, server.url);
  await page.evaluate(async (loads) => {
    const { createFetch } = await import('/dist/decode.js');
    const cachedFetch = createFetch({ cache: 'c', revalidate: 'never', threads: 1 });
    globalThis.lengths = [];
    setInterval(globalThis.gc, 5);
    void (async () => {
      while (globalThis.lengths.length < loads)
        globalThis.lengths.push((await (await cachedFetch('/m.onnx')).arrayBuffer()).byteLength);
    })();
  }, LOADS);
  await page.waitForFunction((loads) => globalThis.lengths.length === loads, LOADS, {
    timeout: 60000,
  });
  assert.deepEqual(await page.evaluate('lengths'), Array(LOADS).fill(original.length));
});
