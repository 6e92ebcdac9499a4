// What a page sees, in Chromium.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { MINILM_ONNX } from '../tests/interop/models.js';
import { hubFile } from '../tests/interop/resources.js';
import { serve } from '../tests/js/server.js';
import { raceLoads, SENTENCES } from './first-result.js';
import { against, verdict } from './measure.js';
import { inPlainPage } from './plain-page.js';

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

async function lookForUpdate() {
  await (await import('/dist/decode.js')).decompress('/lossy.tpz', {
    cache: 'models',
    updates: true,
  });
  return {};
}

export default async function () {
  const original = readFileSync(MINILM_ONNX);
  const files = {
    '/float': gzipSync(original),
    '/lossless.tpz': await compress(original),
    '/lossy.tpz': await compress(original, { bits: 5 }),
  };
  const loads = await raceLoads(files, SENTENCES);
  const server = await serve(
    {
      ...files,
      '/float': original,
      '/gpt2.tpz': await compress(readFileSync(await hubFile('openai-community/gpt2'))),
    },
    { '/': root },
  );
  const downloaded = () =>
    [...new Set(server.log.map(({ path }) => path))]
      .filter((path) => path.startsWith('/dist/'))
      .reduce(
        (total, path) => total + gzipSync(readFileSync(join(root, path)), { level: 9 }).length,
        0,
      ) / 1000;

  const time = await inPlainPage(server, twoThreads);
  const fullSize = downloaded();
  const large = await inPlainPage(server, largeDecode);
  const decodeSize = downloaded();
  await inPlainPage(server, lookForUpdate);
  const updateSize = downloaded() - decodeSize;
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
    '128 tokens, ms': loads[path].inference[1],
    'peak memory, MB': loads[path].memory,
  });
  return [
    {
      title: 'MiniLM, restored as floats (targets: lossy 4× sooner; decoded within 50 ms)',
      rows: [
        ['float, gzipped', '/float', 1],
        ['lossless', '/lossless.tpz', 1],
        ['--bits 5', '/lossy.tpz', 4],
      ].map(loadRow),
    },
    {
      title: 'The page',
      rows: [
        { what: 'all that tensorpress/decode downloads, gzipped', ...below(decodeSize, 48, 'kB') },
        {
          what: 'what a page with updates downloads on top',
          measured: `${updateSize.toFixed(1)} kB`,
        },
        { what: 'the same for the full package', measured: `${fullSize.toFixed(1)} kB` },
        ...['decode', 'encode'].map((job) => ({
          what: `two threads over one, ${job} as a stream`,
          measured: against(time[`${job}1`] / time[`${job}2`], 1),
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
