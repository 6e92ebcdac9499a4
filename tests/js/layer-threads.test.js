import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';
import { add, Conv2d, chain, chainAsync, Tensor } from 'tensorpress';
import { network, sameBits, watchWorkers, waves } from './layer-threads.js';
import { failure } from './support.js';

test('a chain on three threads gives the bits of one, through shared memory', async () => {
  assert.deepEqual(await watchWorkers(Worker, 3), { workers: 2, isRight: true });
});

test('so does any layer, however it is cut', async () => {
  const upTo = (max, min = 1) => fc.integer({ min, max });
  const layers = fc.record({
    batch: upTo(3),
    sides: fc.tuple(upTo(40, 9), upTo(40, 9)),
    channels: fc.tuple(upTo(48, 16), fc.constantFrom(7, 24, 100, 203)),
    kernel: fc.tuple(upTo(5), upTo(3)),
    threads: upTo(3, 2),
    options: fc.record({
      groups: fc.constantFrom(1, 1, 2),
      stride: fc.constantFrom(1, 1, 2, [3, 1]),
      dilation: fc.constantFrom(1, 1, 1, 2),
      padding: fc.constantFrom(0, 1, 'same', [0, 1, 30, 2], [25, 0]),
      layout: fc.constantFrom('nchw', 'nhwc'),
      activation: fc.constantFrom(undefined, 'relu'),
    }),
  });
  async function isSame({ batch, sides, channels: [inputs, outputs], kernel, threads, options }) {
    const { groups, layout } = options;
    const bias = waves([groups * outputs], 3);
    const layer = new Conv2d(waves([groups * outputs, inputs, ...kernel]), { ...options, bias });
    const shape = [batch, ...sides].toSpliced(layout === 'nhwc' ? 3 : 1, 0, groups * inputs);
    const input = waves(shape, 2);
    const results = [await layer.runAsync(input, { threads }), layer.run(input)];
    layer.dispose();
    return sameBits(...results);
  }
  await fc.assert(fc.asyncProperty(layers, isSame), { numRuns: 150, seed: 1 });
});

test('chains may overlap, be aborted, and read a result midway', async () => {
  const [layers, options] = [network(), { threads: 2 }];
  const expected = chain(layers);
  const stop = new AbortController();
  const aborted = chainAsync(layers, { ...options, signal: stop.signal });
  const others = [1, 2].map(() => chainAsync(layers, options));
  stop.abort(new Error('enough'));
  await assert.rejects(aborted, /enough/);
  for (const result of await Promise.all(others)) assert.ok(sameBits(result, expected));

  const reading = () => {
    const first = layers();
    return [add(first, Tensor.from([first.data[5]]).reshape([])), layers()];
  };
  const [actual, wanted] = [await chainAsync(reading, options), chain(reading)];
  assert.ok(actual.every((tensor, i) => sameBits(tensor, wanted[i])));
});

test('runAsync fills out, and refuses what run does', async () => {
  const [layer, input] = [new Conv2d(waves([8, 4, 3, 3])), waves([1, 4, 6, 6])];
  const out = Tensor.zeros('float32', [1, 8, 4, 4]);
  assert.equal(await layer.runAsync(input, { out }), out);
  assert.ok(sameBits(out, layer.run(input)));
  await assert.rejects(layer.runAsync(input, { out: input }), failure('INVALID_ARGUMENT', /out/));
  await assert.rejects(
    layer.runAsync(input, { threads: 0 }),
    failure('INVALID_ARGUMENT', /threads/),
  );
  await assert.rejects(
    chainAsync(async () => {}),
    failure('INVALID_ARGUMENT', /synchronous/),
  );
  layer.dispose();
  await assert.rejects(layer.runAsync(input), failure('INVALID_ARGUMENT', /disposed/));
});
