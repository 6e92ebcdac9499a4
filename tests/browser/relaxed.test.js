import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { compress } from 'tensorpress';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { sample } from '../js/support.js';
import { launch, openPage } from './browser.js';

test('both builds convolve correctly, and write the bytes that Node writes', async (t) => {
  const [server, browser] = [await serve({}, { '/': root }), await launch()];
  t.after(() => browser.close().then(server.close));
  const expected = [];
  for (const options of [{}, { bits: 4 }])
    expected.push(
      createHash('sha1')
        .update(await compress(sample(), options))
        .digest('hex'),
    );
  for (const [simd, wasm] of [['relaxed'], ['simd128', '/dist/tensorpress.wasm']]) {
    const page = await openPage(browser, server.url);
    const seen = await page.evaluate(async (wasm) => {
      const { compress, conv2d, features, init, Tensor } = await import('/dist/index.js');
      const { convError } = await import('/tests/js/reference-conv.js');
      await init({ wasm });
      const hashes = [];
      for (const options of [{}, { bits: 4 }]) {
        const digest = await crypto.subtle.digest(
          'SHA-1',
          await compress('/sample/fashion.safetensors', options),
        );
        hashes.push(
          Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join(''),
        );
      }
      const filled = (...shape) =>
        new Tensor(
          'float32',
          Tensor.zeros('float32', shape).data.map((_, i) => Math.sin(i * i)),
          shape,
        );
      const input = filled(1, 10, 17, 19);
      const errors = [
        { algorithm: 'direct' },
        { unit: 2 },
        { unit: 4 },
        { unit: 5 },
        { unit: 6 },
        { groups: 10 },
      ].map((options) => {
        const weights = filled(10, 10 / (options.groups ?? 1), 3, 3);
        return convError(conv2d(input, weights, options), input, weights, options);
      });
      return { ...features(), hashes, accurate: Math.max(...errors) < 1e-4 };
    }, wasm);
    assert.deepEqual(seen, { simd, hashes: expected, accurate: true });
  }
});
