// A page's way from a URL to a model's first result, at 100 Mbit/s.
import { root } from '../scripts/shell.js';
import { packageFile } from '../tests/interop/resources.js';
import { serve } from '../tests/js/server.js';
import { inPlainPage } from './plain-page.js';

export const LINK = 100e6 / 8;

/** Runs in the page. `runs` holds the shape of each input; the last one stands for all others. */
async function firstResult({ path, type, runs }) {
  const ort = await import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
  const { onnxModel, node } = await import('/tests/js/onnx-builder.js');
  const { race } = await import('/bench/measure.js');
  ort.env.wasm.numThreads = 1;
  await ort.InferenceSession.create(onnxModel({ shape: [1], nodes: [node('Relu', ['x'], ['y'])] })); // Every contender needs the runtime.
  const start = performance.now();
  const bytes = path.endsWith('.tpz')
    ? await (await import('/dist/decode.js')).decompress(path)
    : await (await fetch(path)).arrayBuffer();
  const decoded = performance.now();
  const session = await ort.InferenceSession.create(bytes);
  const tensorFor = (name, shapes) => {
    const [its, dims] = name.startsWith('past') ? ['float32', shapes.at(-1)] : [type, shapes[0]];
    const count = dims.reduce((a, b) => a * b);
    return new ort.Tensor(
      its,
      its === 'int64' ? new BigInt64Array(count).fill(1n) : new Float32Array(count).map(Math.sin),
      dims,
    );
  };
  const runners = runs.map((shapes) => {
    const feeds = Object.fromEntries(
      session.inputNames.map((name) => [name, tensorFor(name, shapes)]),
    );
    return () => session.run(feeds);
  });
  await runners[0]();
  const first = performance.now();
  const inference = Object.values(await race(runners, { rounds: 5 })).map(
    (seconds) => 1000 * seconds,
  );
  const { responseEnd } = await new Promise((resolve) =>
    new PerformanceObserver((list) =>
      list.getEntriesByName(new URL(path, location.href).href).forEach(resolve),
    ).observe({ type: 'resource', buffered: true }),
  );
  return {
    seconds: (first - start) / 1000,
    runtime: (first - decoded) / 1000,
    tail: decoded - responseEnd,
    inference,
  };
}

/** `files` are by path, and all but a .tpz are gzipped. They take turns, each in a new browser, and each figure is the best of three. */
export async function raceLoads(files, inputs) {
  const server = await serve(files, { '/peers/': packageFile(''), '/': root });
  server.quirks = (path) =>
    path in files && {
      bytesPerSecond: LINK,
      headers: path.endsWith('.tpz') ? {} : { 'content-encoding': 'gzip' },
    };
  const best = {};
  for (let round = 0; round < 3; round++) {
    for (const path of Object.keys(files)) {
      const load = await inPlainPage(server, firstResult, { path, ...inputs });
      const earlier = best[path] ?? load;
      best[path] = {
        ...(load.seconds < earlier.seconds ? load : earlier),
        memory: Math.min(load.memory, earlier.memory),
        inference: load.inference.map((time, i) => Math.min(time, earlier.inference[i])),
      };
    }
  }
  server.close();
  return best;
}

export const SENTENCES = { type: 'int64', runs: [[[1, 16]], [[1, 128]]] };
