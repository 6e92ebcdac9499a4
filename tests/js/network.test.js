import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { after, beforeEach, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';
import { compress, inspect, openModel, TensorpressError } from 'tensorpress';
import { createFetch, decompress } from 'tensorpress/decode';
import { BLANK_PAGE, serve } from './server.js';
import {
  assertBytes,
  cli,
  failure,
  joinBytes,
  layered,
  normal,
  readAll,
  scratchFolder,
  warningsOf,
} from './support.js';

const model = layered(6);
const packed = await compress(model);
const server = await serve({ '/m.onnx.tpz': packed, '/plain.onnx': model, '/a.txt': 'text' });
const [plainUrl, url] = [`${server.url}/m.onnx`, `${server.url}/m.onnx.tpz`];
after(server.close);
beforeEach(() => Object.assign(server, { log: [], quirks: () => ({}) }));

test('createFetch streams the original, and passes query and headers on', async () => {
  for (const gzip of [false, true]) {
    server.quirks = () => ({ gzip });
    const response = await createFetch()(
      new Request(`${plainUrl}?v=1`, { headers: { authorization: 'secret' } }),
    );
    assert.equal(response.headers.get('content-length'), String(model.length));
    assertBytes(await readAll(response.body), model);
  }
  assert.deepEqual(
    [server.log[0].path, server.log[0].search, server.log[0].headers.authorization],
    ['/m.onnx.tpz', '?v=1', 'secret'],
  );
  assert.equal(await (await createFetch()(`${server.url}/a.txt`)).text(), 'text');
  assert.equal(server.log.length, 3);
});

test('Range and HEAD refer to the original', async () => {
  const size = model.length;
  for (const [range, start, end] of [
    ['0-0', 0, 1],
    ['2999999-4000000', 2999999, 4000001],
    ['-10', size - 10, size],
    ['5000000-', 5e6, size],
  ]) {
    const response = await createFetch()(plainUrl, { headers: { range: `bytes=${range}` } });
    assert.deepEqual(
      [response.status, response.headers.get('content-range')],
      [206, `bytes ${start}-${end - 1}/${size}`],
    );
    assertBytes(await readAll(response.body), model.subarray(start, end));
  }
  assert.equal(
    (await createFetch()(plainUrl, { headers: { range: `bytes=${size}-` } })).status,
    416,
  );
  assert.equal(
    (await createFetch()(plainUrl, { method: 'HEAD' })).headers.get('content-length'),
    String(size),
  );
});

test('it falls back where there is no .tpz, and fails where something is wrong', async () => {
  const plain = `${server.url}/plain.onnx`;
  for (const missing of [{ status: 404 }, { status: 403 }, { body: BLANK_PAGE }]) {
    server.quirks = (path) => path.endsWith('.tpz') && missing;
    const { result, codes } = await warningsOf((options) => createFetch(options)(plain));
    assert.deepEqual(codes, ['NO_TPZ']);
    assertBytes(await readAll(result.body), model);
    await assert.rejects(
      createFetch({ fallback: false })(plain),
      failure('IO|CORRUPT', /plain\.onnx\.tpz/),
    );
  }
  const quiet = createFetch({ onWarning() {}, retryMs: 100 });
  for (const [quirks, code, pattern] of [
    [{ body: BLANK_PAGE }, 'CORRUPT', /HTML/],
    [{ status: 500 }, 'IO', /m\.onnx\.tpz.*500/],
    [{ body: packed.with(3e6, ~packed[3e6]) }, 'CORRUPT', /frame/],
  ]) {
    server.quirks = () => quirks;
    await assert.rejects(
      quiet(plainUrl).then((response) => response.arrayBuffer()),
      failure(code, pattern),
    );
  }
  assert.ok((await decompress(model).catch((error) => error)) instanceof TensorpressError);
});

test('abort and cancel close a stalled download', async () => {
  server.quirks = () => ({ stallAt: 1e6 });
  const stop = new AbortController();
  const aborted = await createFetch()(plainUrl, { signal: stop.signal });
  setTimeout(() => stop.abort(), 50);
  await assert.rejects(aborted.arrayBuffer(), { name: 'AbortError' });
  await (await createFetch()(plainUrl)).body.cancel();
  for (let i = 0; i < 200 && !server.log.every(({ closed }) => closed); i++) await pause(10);
  assert.deepEqual(
    server.log.map(({ closed }) => closed),
    [true, true],
  );
});

test('openModel reads by range, and copes with servers that have none', async () => {
  for (const quirks of [
    {},
    { ignoreRanges: true },
    { gzip: true },
    { gzip: true, ignoreRanges: true },
  ]) {
    Object.assign(server, { log: [], quirks: () => quirks });
    assertBytes((await (await openModel(url)).get('layer4.weight')).data, normal(250000, 0.02, 4));
    if (Object.keys(quirks).length === 0)
      assert.ok(server.log.reduce((total, { sent }) => total + sent, 0) < 1e6);
  }
  await assert.rejects(inspect(`${server.url}/none`), failure('IO', /none.*404/));
});

test('every reader takes parts as one file, and parts of different files do not mix', async (t) => {
  const path = scratchFolder(t);
  const split = (name, bytes) => {
    writeFileSync(path(name), bytes);
    assert.equal(cli(['compress', path(name), '--split', '1.5MB']).status, 0);
    return readdirSync(path())
      .filter((part) => part.startsWith(`${name}.tpz`))
      .map((part) => [`/${part}`, readFileSync(path(part))]);
  };
  const [parts, others] = [split('s.onnx', model), split('o.onnx', layered(6, 50))];
  assert.ok(parts.length >= 4 && parts.every(([, bytes]) => bytes.length <= 1.5e6));
  Object.assign(server.files, Object.fromEntries(parts), { '/blob': parts[0][1] });
  server.quirks = (name) => name === '/s.onnx.tpz' && { redirect: '/blob' };
  assertBytes(await readAll((await createFetch()(`${server.url}/s.onnx`)).body), model);
  const joined = joinBytes(...parts.map(([, bytes]) => bytes));
  for (const input of [`${server.url}/s.onnx.tpz`, joined]) {
    assertBytes(await decompress(input), model);
    assertBytes(
      (await (await openModel(input)).get('layer5.weight')).data,
      normal(250000, 0.02, 5),
    );
  }
  assertBytes(cli(['decompress', path('s.onnx.tpz'), '-o', '-']).bytes, model);
  await assert.rejects(decompress(parts[0][1]), failure('TRUNCATED', /part 1/));
  server.files['/s.onnx.tpz.1'] = others[1][1];
  for (const read of [decompress, inspect])
    await assert.rejects(read(`${server.url}/s.onnx.tpz`), failure('CORRUPT', /another file/));
});

test('a probe costs a header, and a range the frames that it covers', async (t) => {
  const model = layered(12);
  const host = await serve({ '/m.bin.tpz': await compress(model) });
  t.after(host.close);
  const sentFor = async (init, use) => {
    host.log = [];
    await use(await createFetch()(`${host.url}/m.bin`, init));
    return host.log.reduce((total, { sent }) => total + sent, 0);
  };
  const hasLength = ({ headers }) =>
    assert.match(
      headers.get('content-range') ?? headers.get('content-length'),
      new RegExp(`${model.length}$`),
    );
  assert.ok((await sentFor({ method: 'HEAD' }, hasLength)) <= 512);
  assert.ok((await sentFor({ headers: { range: 'bytes=0-0' } }, hasLength)) <= 512);
  const isRight = async (response) =>
    assertBytes(new Uint8Array(await response.arrayBuffer()), model.subarray(9.5e6, 9.6e6));
  assert.ok((await sentFor({ headers: { range: 'bytes=9500000-9599999' } }, isRight)) < 1.2e6);
});
