// What a release wrote must open in every later one. Never change these files to make this pass.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { compress, decompress, huffmanDecode, init, inspect } from 'tensorpress';
import * as small from 'tensorpress/decode';
import * as run from 'tensorpress/run';
import { fakeCaches } from './fake-caches.js';
import { FROZEN, fixture } from './frozen.js';
import { correlatedSamples, errorOf, relativeErrorOf, runAll } from './networks.js';
import { SAMPLES } from './samples.js';

await init();

for (const { name, hash, base } of FROZEN) {
  test(`${name} decodes as it always has`, async () => {
    for (const decode of name.endsWith('.tpz') ? [decompress, small.decompress] : [huffmanDecode]) {
      assert.equal(
        createHash('sha256')
          .update(await decode(fixture(name), { base }))
          .digest('hex'),
        hash,
      );
    }
  });
}

test('a released index and a released plan are still understood', async () => {
  const { lossless, tensors } = await inspect(fixture('grids.tpz'));
  assert.deepEqual(
    [lossless, ...tensors.map(({ name, dtype, step }) => `${name} ${dtype} ${step > 0}`)],
    [false, 'a float32 true', 'b float16 true', 'c bfloat16 true', 'd float32 true'],
  );
  const [{ storedBytes }] = (
    await inspect(await compress(SAMPLES.safetensors, { plan: JSON.parse(fixture('plan.json')) }))
  ).tensors;
  assert.ok(Math.abs((8 * storedBytes) / 4096 - 4) < 0.2);
});

for (const folder of ['version-2', 'version-3']) {
  test(`the statistics of ${folder}, and a plan that was made with them, are still understood`, async () => {
    const [model, statistics, saved] = ['network.tpz', 'statistics.safetensors', 'plan.json'].map(
      (name) => fixture(`${folder}/${name}`),
    );
    const [original, plan] = [await decompress(model), JSON.parse(saved)];
    const packed = await compress(original, { plan, statistics, as: plan.as });
    const codes = (await inspect(packed)).tensors.filter(({ snrDb }) => snrDb !== undefined);
    assert.deepEqual(
      codes.map(({ name, dtype }) => `${name} ${dtype.endsWith('int8')}`),
      ['first true', 'second true'],
    );
    const bits = (32 * (codes[0].storedBytes + codes[1].storedBytes)) / original.length;
    assert.ok(Math.abs(bits - 3.75) < 0.75, `${bits}`);
  });
}

test('released ranges still allow half precision, and a released plan still names what it reuses', async () => {
  const network = await decompress(fixture('version-3/network.tpz'));
  const halves = await compress(network, {
    bits: 6,
    as: 'float16',
    statistics: fixture('version-3/statistics-with-ranges.safetensors'),
  });
  assert.ok((await decompress(halves)).length < 0.51 * network.length);

  const [plan, base] = [
    JSON.parse(fixture('version-3/plan-with-reuse.json')),
    fixture('version-3/int8.tpz'),
  ];
  const options = { as: 'int8', statistics: fixture('version-3/statistics.safetensors'), base };
  const { length } = await compress(network, { ...options, plan });
  const anew = await compress(network, { ...options, plan: { ...plan, reused: [] } });
  assert.ok(plan.reused.length > 0 && length < anew.length);
});

test('a plan that the command saved, and statistics of shifted copies, are still understood', async () => {
  const network = await decompress(fixture('version-3/network.tpz'));
  const plan = JSON.parse(fixture('version-3/saved-plan.json'));
  const statistics = fixture('version-3/statistics-of-shifted-copies.safetensors');
  const packed = await compress(network, { plan, as: plan.as });
  assert.ok(Math.abs((32 * packed.length) / network.length - 4.3) < 0.4);
  const errorWith = async (options) =>
    errorOf(
      run,
      network,
      await decompress(await compress(network, { bits: 4, ...options })),
      correlatedSamples(4, 128, 50),
    );
  assert.ok((await errorWith({ statistics })) < 0.8 * (await errorWith()));
});

/** Fills the cache, and gives the rest of the fixture. */
function restoreCache(name) {
  const { entries, ...rest } = JSON.parse(fixture(`version-3/${name}`));
  fakeCaches(
    new Map(
      entries.map(({ url, headers, body }) => [
        url,
        { headers, body: Buffer.from(body, 'base64') },
      ]),
    ),
  );
  return rest;
}

const OFFLINE = { cache: 'models', fetch: () => Promise.reject(new TypeError('offline')) };

test('a session still starts from the cache that a released one left, with no network', async () => {
  const session = await run.InferenceSession.create(
    restoreCache('cache-of-a-session.json').url,
    OFFLINE,
  );
  const samples = correlatedSamples(1);
  const expected = await runAll(run, await decompress(fixture('version-3/network.tpz')), samples);
  assert.ok(relativeErrorOf(expected, [await session.run(samples[0])]) < 0.1);
});

for (const name of ['cache.json', 'cache-by-whole-url.json'])
  test(`a released browser's ${name} still gives its models, with no network`, async () => {
    const { hashes } = restoreCache(name);
    const offline = small.createFetch(OFFLINE);
    assert.equal(Object.keys(hashes).length, 4);
    for (const [url, hash] of Object.entries(hashes)) {
      const bytes = new Uint8Array(await (await offline(url)).arrayBuffer());
      assert.equal(createHash('sha256').update(bytes).digest('hex'), hash, url);
    }
  });
