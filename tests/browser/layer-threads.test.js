import assert from 'node:assert/strict';
import { test } from 'node:test';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { ISOLATED, launch, openPage } from './browser.js';

test('layers use shared memory on an isolated page, and messages on any other', async (t) => {
  const [server, browser] = [await serve({}, { '/': root }), await launch()];
  t.after(() => browser.close().then(server.close));
  for (const [headers, task] of [
    [ISOLATED, 'serve mailbox'],
    [{}, 'run part'],
  ]) {
    server.quirks = () => ({ headers });
    const page = await openPage(browser, server.url);
    const seen = await page.evaluate(async () =>
      (await import('/tests/js/layer-threads.js')).watchWorkers(Worker),
    );
    assert.deepEqual(seen, { tasks: [task], isRight: true });
    assert.deepEqual(page.problems, []);
  }
});
