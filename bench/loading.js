// What a page sees, in Chromium.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { MINILM_INT8, MINILM_ONNX } from '../tests/interop/models.js';
import { hubFile, packageFile } from '../tests/interop/resources.js';
import { serve } from '../tests/js/server.js';
import { against, verdict } from './measure.js';
import { inPlainPage } from './plain-page.js';

const LINK = 100e6 / 8;

async function firstEmbedding(path) {
  const ort = await import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
  const { onnxModel, node } = await import('/tests/js/onnx-builder.js');
  ort.env.wasm.numThreads = 1;
  await ort.InferenceSession.create(onnxModel({ shape: [1], nodes: [node('Relu', ['x'], ['y'])] })); // Every contender needs the runtime.
  const start = performance.now();
  const bytes = path.endsWith('.tpz')
    ? await (await import('/dist/decode.js')).decompress(path)
    : await (await fetch(path)).arrayBuffer();
  const decoded = performance.now();
  const session = await ort.InferenceSession.create(bytes);
  const feeds = Object.fromEntries(
    session.inputNames.map((name) => [
      name,
      new ort.Tensor('int64', new BigInt64Array(32).fill(1n), [1, 32]),
    ]),
  );
  await session.run(feeds);
  const first = performance.now();
  for (let i = 0; i < 10; i++) await session.run(feeds);
  const inference = (performance.now() - first) / 10;
  await new Promise((resolve) => setTimeout(resolve, 200)); // The timing entry comes in a later task.
  const [{ responseEnd }] = performance.getEntriesByName(new URL(path, location.href).href);
  return {
    seconds: (first - start) / 1000,
    runtime: (first - decoded) / 1000,
    tail: decoded - responseEnd,
    inference,
  };
}

async function twoThreads() {
  const { compressStream, decompressStream } = await import('/dist/index.js');
  const { drain, race } = await import('/bench/measure.js');
  const [packed, original] = await Promise.all(
    ['/lossy.tpz', '/float'].map(async (path) => (await fetch(path)).arrayBuffer()),
  );
  const jobs = (threads) => ({
    [`decode${threads}`]: () => drain(decompressStream(packed, { threads })),
    [`encode${threads}`]: () => drain(compressStream(original, { threads })),
  });
  return race({ ...jobs(1), ...jobs(2) });
}

async function largeDecode() {
  const { decompress } = await import('/dist/decode.js');
  // No task can be longer than the wait between two ticks.
  let [longest, last] = [0, performance.now()];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  setInterval(tick, 1);
  const { length } = await decompress('/gpt2.tpz');
  tick();
  return { size: length / 1e6, longest };
}

/** The quickest of three loads, each in a new browser. */
async function bestLoad(server, path) {
  const loads = [];
  while (loads.length < 3) loads.push(await inPlainPage(server, firstEmbedding, path));
  return loads.sort((a, b) => a.seconds - b.seconds)[0];
}

export default async function () {
  const original = readFileSync(MINILM_ONNX);
  const files = {
    '/float': gzipSync(original),
    '/int8': gzipSync(readFileSync(MINILM_INT8)),
    '/lossless.tpz': await compress(original),
    '/lossy.tpz': await compress(original, { bits: 5 }),
    '/small.tpz': await compress(original, { bits: 3.5 }),
    '/gpt2.tpz': await compress(readFileSync(await hubFile('openai-community/gpt2'))),
  };
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  const quirks = (bytesPerSecond) => (path) =>
    path in files && {
      bytesPerSecond,
      headers: path.endsWith('.tpz') ? {} : { 'content-encoding': 'gzip' },
    };
  const downloaded = () =>
    [...new Set(server.log.map(({ path }) => path))]
      .filter((path) => path.startsWith('/dist/'))
      .reduce(
        (total, path) => total + gzipSync(readFileSync(join(root, path)), { level: 9 }).length,
        0,
      ) / 1000;

  server.quirks = quirks(LINK);
  const loads = {};
  for (const path of Object.keys(files).slice(0, -1)) loads[path] = await bestLoad(server, path);
  server.quirks = quirks();
  const time = await inPlainPage(server, twoThreads);
  const fullSize = downloaded();
  const large = await inPlainPage(server, largeDecode);
  const decodeSize = downloaded();
  server.close();

  const below = (value, limit, unit) => ({
    measured: verdict(`${value.toFixed(1)} ${unit}`, value < limit),
    target: `under ${limit} ${unit}`,
  });
  const loadRow = ([model, path, target]) => ({
    model,
    MB: files[path].length / 1e6,
    'first embedding, s': loads[path].seconds,
    'of that, in the runtime': loads[path].runtime,
    'sooner than float': against(loads['/float'].seconds / loads[path].seconds, target),
    'last byte to decoded, ms': path.endsWith('.tpz')
      ? verdict(loads[path].tail.toFixed(0), loads[path].tail < 50)
      : '',
    'inference, ms': loads[path].inference,
    'peak memory, MB': loads[path].memory,
  });
  return [
    {
      title:
        'MiniLM at 100 Mbit/s (targets: lossy 4× sooner, and sooner than int8; decoded within 50 ms)',
      rows: [
        ['float, gzipped', '/float', 1],
        ['int8, gzipped', '/int8', 0],
        ['lossless', '/lossless.tpz', 1],
        ['--bits 5', '/lossy.tpz', 4],
        ['--bits 3.5', '/small.tpz', 4],
      ].map(loadRow),
    },
    {
      title: 'The page',
      rows: [
        { what: 'all that tensorpress/decode downloads, gzipped', ...below(decodeSize, 40, 'kB') },
        { what: 'the same for the full package', ...below(fullSize, 200, 'kB') },
        ...['decode', 'encode'].map((job) => ({
          what: `two threads over one, ${job} as a stream`,
          measured: against(time[`${job}1`] / time[`${job}2`], 1.6),
          target: '1.6×',
        })),
        {
          what: 'longest pause of the page while GPT-2 decodes',
          ...below(large.longest, 50, 'ms'),
        },
        { what: 'its peak memory over the output', ...below(large.memory - large.size, 100, 'MB') },
      ],
    },
  ];
}
