import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compress, decompress } from 'tensorpress';
import { assertBytes, layered, random, runScript } from './support.js';

/** Runs `body` with `workers` listing those that were started, and `replies` counting their results. */
const withWorkers = (body, onStart = '') =>
  runScript(`
    import threads from 'node:worker_threads';
    import { compress, decompress } from 'tensorpress';
    import { layered, until } from './tests/js/support.js';
    const workers = [];
    let replies = 0;
    threads.Worker = class extends threads.Worker {
      constructor(...args) {
        ${onStart}
        super(...args);
        workers.push(this.on('message', ({ result }) => result && replies++));
      }
    };
    const model = layered(20);
    const packed = await compress(model, { threads: 1 });
    const check = async (options) => {
      if (Buffer.compare(await compress(model, options), packed) || Buffer.compare(await decompress(packed, options), model)) throw new Error('wrong bytes');
    };
    const untilAWorkerReplies = (options) => until(() => check(options).then(() => replies > 0));
    ${body}`);

test('small jobs and one thread start no worker; workers give the same bytes, and let Node end', () => {
  const printed = withWorkers(`
    await compress(layered(2), { threads: 4 });
    console.log(workers.length);
    await untilAWorkerReplies({ threads: 3 });
    console.log(workers.length);
    console.log(process.getActiveResourcesInfo().filter((kind) => /Timeout|MessagePort|Worker/.test(kind)));`);
  assert.equal(printed, '0\n2\n[]');
});

test('input that comes slower than it is decoded starts no worker', () => {
  const printed = withWorkers(`
    async function* trickle() {
      for (let at = 0; at < packed.length; at += 2 ** 19) {
        await new Promise((resolve) => setTimeout(resolve, 100));
        yield packed.subarray(at, at + 2 ** 19);
      }
    }
    console.log((await decompress(trickle(), { threads: 4 })).length === model.length, workers.length);`);
  assert.equal(printed, 'true 0');
});

test('for a large model in the cache, workers start before its first byte is read', () => {
  const printed = withWorkers(`
    (await import('./tests/js/fake-caches.js')).fakeCaches();
    const cached = { cache: 'c', revalidate: 'never', fetch: async () => new Response(packed) };
    await decompress('https://host.example/m.tpz', { ...cached, threads: 1 });
    const counts = [];
    await decompress('https://host.example/m.tpz', { ...cached, threads: 3, onProgress: () => counts.push(workers.length) });
    console.log(counts[0]);`);
  assert.equal(printed, '2');
});

test('a job outlives its workers, and runs without any where they are forbidden', () => {
  assert.equal(
    withWorkers(
      `await untilAWorkerReplies({ threads: 2 }); await check({ threads: 2, onProgress: () => workers[0].terminate() }); console.log('done');`,
    ),
    'done',
  );
  assert.equal(
    withWorkers(
      'await check({ threads: 4 }); console.log(workers.length);',
      'throw new Error("forbidden");',
    ),
    '0',
  );
});

test('many jobs at once, aborted at random moments, leave the others right', async () => {
  const model = layered(10);
  const packed = await compress(model);
  const next = random(9);
  const outcomes = await Promise.all(
    Array.from({ length: 24 }, async (_, i) => {
      const stop = new AbortController();
      const abortAt = i % 3 === 0 ? Infinity : next() * packed.length * 0.8;
      const options = {
        threads: 1 + (i % 4),
        signal: stop.signal,
        onProgress: ({ done }) => done > abortAt && stop.abort(),
      };
      const [job, expected] =
        i % 2 ? [compress(model, options), packed] : [decompress(packed, options), model];
      return job.then(
        (bytes) => assertBytes(bytes, expected),
        (error) => error.name,
      );
    }),
  );
  assert.deepEqual(
    outcomes,
    outcomes.map((_, i) => (i % 3 === 0 ? undefined : 'AbortError')),
  );
});
