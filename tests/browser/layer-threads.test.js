import assert from 'node:assert/strict';
import { test } from 'node:test';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { ISOLATED, launch, openPage } from './browser.js';

test('layers use threads on an isolated page, and no other page downloads them', async (t) => {
  const [server, browser] = [await serve({}, { '/': root }), await launch()];
  t.after(() => browser.close().then(server.close));
  for (const [headers, workers] of [
    [{}, 0],
    [ISOLATED, 1],
  ]) {
    server.quirks = () => ({ headers });
    const page = await openPage(browser, server.url);
    const seen = await page.evaluate(async () =>
      (await import('/tests/js/layer-threads.js')).watchWorkers(Worker),
    );
    assert.deepEqual(seen, { workers, isRight: true });
    assert.equal(
      server.log.some(({ path }) => path.includes('run-threads')),
      workers > 0,
    );
    assert.deepEqual(page.problems, []);
  }
});
