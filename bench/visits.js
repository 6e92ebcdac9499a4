// MiniLM's first embedding with everything counted: the runtime's start too.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { compress } from 'tensorpress';
import { root } from '../scripts/shell.js';
import { MINILM_INT8, MINILM_ONNX } from '../tests/interop/models.js';
import { packageFile } from '../tests/interop/resources.js';
import { serve } from '../tests/js/server.js';
import { LINK } from './first-result.js';
import { verdict } from './measure.js';
import { inPlainPage, newProfile, removeProfile } from './plain-page.js';

/** Runs in the page. The plain file is kept as transformers.js keeps it. */
async function visit({ path, overlaps }) {
  async function load() {
    if (path.endsWith('.tpz'))
      return (await import('/dist/decode.js')).decompress(path, { cache: 'models' });
    const cache = await caches.open('plain');
    const cached = await cache.match(path);
    const bytes = await (cached ?? (await fetch(path))).arrayBuffer();
    if (!cached) await cache.put(path, new Response(bytes));
    return bytes;
  }
  const start = performance.now();
  const model = load();
  const ort = await import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
  ort.env.wasm.numThreads = 1;
  if (overlaps) await ort.InferenceSession.create(new Uint8Array()).catch(() => {});
  const session = await ort.InferenceSession.create(await model);
  const ones = new ort.Tensor('int64', new BigInt64Array(16).fill(1n), [1, 16]);
  await session.run(Object.fromEntries(session.inputNames.map((name) => [name, ones])));
  return { seconds: (performance.now() - start) / 1000 };
}

export async function visitsTable() {
  const files = {
    '/int8': gzipSync(readFileSync(MINILM_INT8)),
    '/int8.tpz': await compress(readFileSync(MINILM_ONNX), { bits: 3.7, as: 'int8' }),
  };
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  server.quirks = (path) =>
    path in files && {
      bytesPerSecond: LINK,
      headers: path.endsWith('.tpz') ? {} : { 'content-encoding': 'gzip' },
    };
  const contenders = [false, true].flatMap((overlaps) =>
    Object.keys(files).map((path) => ({ path, overlaps, first: Infinity, second: Infinity })),
  );
  for (let round = 0; round < 3; round++) {
    for (const best of contenders) {
      const profile = newProfile();
      for (const [name, slowdown] of [['first'], ['second', 4]]) {
        const { path, overlaps } = best;
        const { seconds } = await inPlainPage(
          server,
          visit,
          { path, overlaps },
          { profile, slowdown },
        );
        if (slowdown && server.log.some(({ path: asked, sent }) => asked === path && sent > 1e3))
          throw new Error(`${path} was not in the cache`);
        best[name] = Math.min(best[name], seconds);
      }
      removeProfile(profile);
    }
  }
  server.close();
  const rows = contenders.map(({ path, overlaps, first, second }, i) => ({
    file: path.endsWith('.tpz') ? '--bits 3.7 --as int8' : 'the published int8 file',
    'the runtime starts': overlaps ? 'meanwhile' : 'after the model',
    'first visit, s': first.toFixed(2),
    'from the cache, slowed 4×': verdict(
      second.toFixed(2),
      second <= 1.15 * contenders[i - (i % 2)].second,
    ),
  }));
  return { title: 'MiniLM, with the runtime counted (target: from the cache within 1.15×)', rows };
}
