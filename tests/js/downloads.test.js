// While the server can be reached at all, a download finishes. When it can't, it fails in time.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, beforeEach, test } from 'node:test';
import { compress, openModel } from 'tensorpress';
import { createFetch, decompress, decompressStream } from 'tensorpress/decode';
import { BLANK_PAGE, serve } from './server.js';
import {
  assertBytes,
  cli,
  failure,
  joinBytes,
  layered,
  noise,
  normal,
  random,
  readAll,
  recordsOf,
  scratchFolder,
} from './support.js';

const [model, otherModel] = [layered(3), layered(3, 50)];
const [packed, otherPacked] = [await compress(model), await compress(otherModel)];
const server = await serve({ '/m.onnx.tpz': packed, '/plain.onnx': model });
const url = `${server.url}/m.onnx.tpz`;
after(server.close);
beforeEach(() => Object.assign(server, { log: [], quirks: () => ({}) }));

const LAST_LAYER = model.subarray(-1e6);
const viaFetch = async (plainUrl, options) =>
  readAll((await createFetch({ onWarning() {}, ...options })(plainUrl)).body);
const WAYS = {
  decompress,
  stream: (from, options) => readAll(decompressStream(from, options)),
  createFetch: (from, options) =>
    viaFetch(from.replace('.tpz', ''), { ...options, fallback: false }),
  openModel: async (from, options) =>
    (await (await openModel(from, options)).get('layer2.weight')).data,
};
const expectedOf = (way, original = model) =>
  way === 'openModel' ? original.subarray(-1e6) : original;

/** Each request meets the next of `quirks`, and the last stays. */
function answerWith(...quirks) {
  server.log = [];
  server.quirks = () => quirks[Math.min(server.log.length, quirks.length - 1)];
}

test('every reader gets past cuts, silence and busy servers', async () => {
  const scripts = [
    [{ cutAt: 3e5 }],
    [{ cutAt: 3 }, { cutAt: 20 }, {}],
    [{ drop: true }, { cutAt: 5e4 }, { drop: true }, {}],
    [{ hang: true }, { stallAt: 5e4 }, { hang: true }, {}],
    [{ status: 408 }, { status: 429 }, { cutAt: 5e4 }, { status: 503 }, {}],
    [{ endAt: 5e5 }],
    [{ cutAt: 5e4 }, { ignoreRanges: true }],
    [{ cutAt: 1e6, gzip: true }, { gzip: true }],
  ];
  for (const script of scripts) {
    for (const [way, read] of Object.entries(WAYS)) {
      answerWith(...script);
      const message = `${way}: ${JSON.stringify(script)}`;
      const result = await read(url, { stallMs: 300 }).catch((error) =>
        assert.fail(`${message}: ${error.stack}`),
      );
      assertBytes(result, expectedOf(way), message);
    }
  }
});

test('an outage of four seconds is waited out with few requests, and so is Retry-After', async () => {
  const start = performance.now();
  server.quirks = () =>
    server.log.length === 0 ? { cutAt: 1e6 } : { drop: performance.now() < start + 4000 };
  assertBytes(await decompress(url), model);
  assert.ok(server.log.length < 12, `${server.log.length} requests`);

  answerWith({ status: 429, headers: { 'retry-after': '1' } }, {});
  const asked = performance.now();
  assertBytes(await decompress(url), model);
  assert.ok(performance.now() - asked >= 990);
});

test('later parts and the plain file are retried too', async (t) => {
  const path = scratchFolder(t);
  cli(['compress', '-', '--split', '1MB', '-o', path('s')], { input: model });
  server.quirks = (name) =>
    [{ status: 503 }, { drop: true }, { cutAt: 9e4 }][
      server.log.filter((seen) => seen.path === name).length
    ] ?? {
      body: name.startsWith('/s') ? readFileSync(path(name)) : undefined,
    };
  server.files['/s'] = readFileSync(path('s'));
  for (let part = 1; part < 3; part++) server.files[`/s.${part}`] = readFileSync(path(`s.${part}`));
  assertBytes(await decompress(`${server.url}/s`), model);
  assertBytes(await viaFetch(`${server.url}/plain.onnx`), model);
});

test('without progress, it gives up and says why', async () => {
  const limits = { stallMs: 50, retryMs: 200 };
  for (const [quirks, pattern] of [
    [{ status: 503 }, /503.*gave up after 200 ms/],
    [{ status: 429, headers: { 'retry-after': '3600' } }, /429.*3600 s/],
    [{ hang: true }, /sent nothing for 50 ms.*gave up/],
    [{ cutAt: 1000, ignoreRanges: true }, /broke off after 1000 bytes.*gave up/],
  ]) {
    for (const read of Object.values(WAYS)) {
      answerWith(quirks);
      await assert.rejects(read(url, limits), failure('IO', pattern));
    }
  }
  answerWith({ body: packed.subarray(0, 1e6), gzip: true });
  await assert.rejects(decompress(url), failure('TRUNCATED'));
});

test('a first request that cannot connect is not repeated', async () => {
  const gone = await serve();
  gone.close();
  let requests = 0;
  const counted = (...args) => ++requests && fetch(...args);
  await assert.rejects(decompress(gone.url, { fetch: counted }), failure('IO', /failed/));
  assert.equal(requests, 1);
});

test('a file that changes starts over, unless some of it was handed out', async () => {
  for (const noValidator of [false, true]) {
    for (const [way, read] of Object.entries(WAYS)) {
      answerWith({ noValidator, cutAt: 5e4 }, { noValidator, body: otherPacked });
      assertBytes(await read(url), expectedOf(way, otherModel), way);
    }
    answerWith({ noValidator, cutAt: 2e6 }, { noValidator, body: otherPacked });
    assertBytes(await decompress(url), otherModel);
    for (const read of [WAYS.stream, WAYS.createFetch]) {
      answerWith({ noValidator, cutAt: 2e6 }, { noValidator, body: otherPacked });
      await assert.rejects(read(url), failure('IO', /changed during the download/));
    }
  }
});

test('createFetch falls back past a hidden 404, and lets no page pass as a shard', async () => {
  const hiding = (to, init) =>
    to.endsWith('.tpz') ? Promise.reject(new TypeError('CORS')) : fetch(to, init);
  assertBytes(await viaFetch(`${server.url}/plain.onnx`, { fetch: hiding }), model);
  answerWith({ body: BLANK_PAGE });
  await assert.rejects(viaFetch(`${server.url}/x_model-shard1`), failure('CORRUPT', /HTML/));
});

test('a range read refuses a frame of another file, whether or not the index has checks', async () => {
  // Noise is stored, so both files have their frames at the same places. Only one has a catalog.
  const asModel = (seed) => joinBytes(model.subarray(0, -3e6), noise(3e6, seed));
  const asGraph = (seed) => joinBytes(noise(3e6, seed));
  for (const make of [asModel, asGraph]) {
    const [ours, theirs] = [recordsOf(await compress(make(1))), recordsOf(await compress(make(2)))];
    const at = make === asModel ? 3 : 1;
    assert.equal(ours[at].length, theirs[at].length);
    server.files['/mixed'] = joinBytes(...ours.with(at, theirs[at]));
    for (const input of [server.files['/mixed'], `${server.url}/mixed`])
      await assert.rejects(WAYS.openModel(input), failure('CORRUPT', /another file/));
  }
  assertBytes(await WAYS.openModel(packed), normal(250000, 0.02, 2));
});

test('200 downloads with a seeded mix of faults end in the right bytes or a named error', async () => {
  const scripts = new Map();
  server.quirks = (path) => {
    const { next, fate } = scripts.get(path.replace('.tpz', ''));
    const turn = server.log.filter((seen) => seen.path === path).length;
    const body = fate === 'changes' && turn > 0 ? otherPacked : packed;
    if (fate === 'dies' && turn > 0) return { drop: true };
    if (turn > 5) return { body };
    const at = 1 + Math.floor(next() ** 3 * packed.length);
    const faults = [
      ...[{ cutAt: at }, { stallAt: at }, { endAt: at }, { cutAt: at, ignoreRanges: true }],
      ...[{ drop: true }, { hang: true }, { status: 408 }, { status: 429 }, { status: 502 }, {}],
    ];
    return { body, ...faults[Math.floor(next() * faults.length)] };
  };
  const seeds = Array.from({ length: 200 }, (_, i) => i + 1).values();
  const failed = [];
  async function downloadAll() {
    for (const seed of seeds) {
      const fate = ['changes', 'dies'][seed % 10] ?? 'lives';
      const way = Object.keys(WAYS)[Math.floor(seed / 10) % 4];
      scripts.set(`/${seed}.onnx`, { next: random(seed), fate });
      const options = {
        stallMs: 400,
        retryMs: fate === 'dies' ? 300 : 60000,
        threads: 1,
      };
      try {
        const bytes = joinBytes(await WAYS[way](`${server.url}/${seed}.onnx.tpz`, options));
        const isOther = fate === 'changes' && bytes.at(-2) !== LAST_LAYER.at(-2);
        assertBytes(bytes, expectedOf(way, isOther ? otherModel : model), `seed ${seed}`);
      } catch (error) {
        assert.notEqual(fate, 'lives', `seed ${seed}: ${error.stack}`);
        failure('IO', fate === 'dies' ? /gave up/ : /changed/)(error);
        failed.push(seed);
      }
    }
  }
  await Promise.all(Array.from({ length: 10 }, downloadAll));
  assert.ok(failed.length > 0);
});
