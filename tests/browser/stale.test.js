// After each of many random actions, a figure on the page is pending or is that of the page's own state.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { compress, inspect } from 'tensorpress';
import { layered, random } from '../js/support.js';
import { idle, page, pick } from './demo-page.js';

const MODELS = { 'a.safetensors': layered(2), 'b.safetensors': layered(3, 10) };

const snapshot = () =>
  page.evaluate(() => {
    const text = (selector) => document.querySelector(selector).textContent.replace(/\s+/g, ' ');
    return {
      name: text('#name'),
      bits: document.querySelector('#bits').valueAsNumber,
      keep: [...text('#snippets').matchAll(/--keep=(layer\d\.weight)/g)].map(([, name]) => name),
      headline: text('#headline'),
      download: text('#download'),
      cost: text('#cost'),
      snrs: [...document.querySelectorAll('#tensors td:last-child')].map(
        (cell) => cell.textContent,
      ),
    };
  });

/** Returns whether there was a result to check. */
async function assertCurrent({ name, bits, keep, headline, download, cost, snrs }) {
  assert.doesNotMatch(cost, /Accuracy/, "the sample's accuracy");
  if (headline.includes('estimated')) {
    assert.deepEqual([download, ...new Set(snrs)], ['Download …', '…']);
    return false;
  }
  const { storedBytes, tensors } = await inspect(await compress(MODELS[name], { bits, keep }));
  const size =
    storedBytes < 1e6
      ? `${(storedBytes / 1e3).toFixed(1)} kB`
      : `${(storedBytes / 1e6).toFixed(2)} MB`;
  assert.equal(headline.split(',')[0], size);
  assert.ok(['Download …', `Download ${name}.tpz (${size})`].includes(download), download);
  assert.deepEqual(
    snrs,
    tensors.map(({ snrDb }) => (snrDb ? `${snrDb.toFixed(1)} dB` : 'exact')),
  );
  return true;
}

for (const seed of [1, 2, 3]) {
  test(`nothing stale is on screen, with seed ${seed}`, async () => {
    const next = random(seed);
    const oneOf = (list) => list[Math.floor(next() * list.length)];
    const clickIfThere = (selector) =>
      page.evaluate((one) => document.querySelector(one)?.click(), selector);
    const actions = [
      () => pick(...oneOf(Object.entries(MODELS))),
      () => page.fill('#bits', oneOf(['2', '3.5', '5', '8'])),
      () => clickIfThere(`#tensors tr:nth-child(${oneOf([1, 2, 3])}) button`),
      () => clickIfThere('#keep'),
      () => clickIfThere('#cancel'),
      () => clickIfThere('#go-on'),
      idle,
    ];
    await page.reload();
    await page.waitForSelector('#bits');
    await actions[0]();
    await page.waitForSelector('#name >> text=.safetensors');
    let results = 0;
    for (let step = 0; step < 60; step++) {
      await oneOf(actions)();
      await pause(oneOf([0, 0, 20, 100]));
      results += await assertCurrent(await snapshot());
    }
    assert.ok(results > 0 && results < 60, `${results} of 60 steps showed a result`);
    assert.deepEqual(page.problems, []);
  });
}
