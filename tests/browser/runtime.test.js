// Node 20 has no relaxed SIMD, so that build is tested here.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { root } from '../../scripts/shell.js';
import { serve } from '../js/server.js';
import { ISOLATED, launch, openPage } from './browser.js';

async function faultsInRandomGraphs() {
  const [{ differenceOf }, { KINDS, randomGraph }, ours, peer] = await Promise.all(
    [
      '/tests/js/graph.js',
      '/tests/js/random-graphs.js',
      '/dist/run.js',
      '/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs',
    ].map((path) => import(path)),
  );
  const faults = [];
  for (const kind of Object.keys(KINDS)) {
    for (let seed = 1; seed <= (/integer|uantiz|block/.test(kind) ? 25 : 5); seed++) {
      const graph = randomGraph(kind, 104729 * seed);
      const fault = differenceOf(
        await graph.runOn(ours),
        await graph.runOn(peer, { graphOptimizationLevel: 'disabled' }),
        graph.tolerance,
      );
      if (fault) faults.push(`${kind}, seed ${seed}: ${fault}`);
    }
  }
  return faults;
}

async function logitsOnThreads() {
  const { env, InferenceSession, Tensor } = await import('/dist/run.js');
  const pictures = new Tensor(
    'uint8',
    new Uint8Array(200 * 784).map((_, i) => i % 251),
    [200, 28, 28],
  );
  const results = [];
  for (const numThreads of [1, 2]) {
    env.wasm.numThreads = numThreads;
    const session = await InferenceSession.create('/sample/fashion.onnx');
    for (let run = 0; run < 5; run++)
      results.push(String((await session.run({ pictures })).logits.data));
    await session.release();
  }
  return new Set(results).size;
}

test('with relaxed SIMD, it gives what onnxruntime gives, and the same on threads', async (t) => {
  const [server, browser] = [await serve({}, { '/': root }), await launch()];
  t.after(() => browser.close().then(server.close));
  const builds = () =>
    server.log.map(({ path }) => path).filter((path) => /^\/dist\/run.*-wasm/.test(path));
  assert.deepEqual(await (await openPage(browser, server.url)).evaluate(faultsInRandomGraphs), []);
  assert.deepEqual(builds(), ['/dist/run-relaxed-wasm.js']);
  server.quirks = () => ({ headers: ISOLATED });
  assert.equal(await (await openPage(browser, server.url)).evaluate(logitsOnThreads), 1);
  assert.equal(builds().at(-1), '/dist/run-threads-relaxed-wasm.js');
});
