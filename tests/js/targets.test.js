// What holds for every target, on the wasm back end. tests/interop runs the same graphs on the others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as ort from 'onnxruntime-web';
import { calibrate, compress, decompress } from 'tensorpress';
import { errorOf, rowSamples, runAll, tensorsIn, twoLayers } from './networks.js';
import { message, valueInfo } from './onnx-builder.js';
import { GRAPHS, resultsFor, SETTINGS } from './target-graphs.js';

for (const [name, graph] of Object.entries(GRAPHS)) {
  test(`${name}: every target gives the original's outputs, from small weights`, async () => {
    const [expected] = await runAll(ort, graph.model, graph.runs);
    for (const { name, options, limit, model } of await resultsFor(graph, ort)) {
      const error = await errorOf(ort, graph.model, model, graph.runs);
      assert.ok(error < limit, `${name}: ${error}`);
      assert.deepEqual((await runAll(ort, model, graph.runs))[0].y.dims, expected.y.dims, name);
      assert.match(
        (await tensorsIn(model)).u.dtype,
        options.as === 'float16' ? /float16/ : /int8/,
        name,
      );
    }
  });
}

test('a tied table takes an empty sequence', async () => {
  const empty = [{ x: { type: 'int64', data: new BigInt64Array(), dims: [1, 0] } }];
  for (const graph of [
    GRAPHS['a tied table'],
    GRAPHS['a tied table with padded rows, in opset 11'],
  ])
    for (const { name, model } of await resultsFor(graph, ort))
      assert.deepEqual((await runAll(ort, model, empty))[0].y.dims, [1, 0, 100], name);
});

test('an input with a default stays an input of floats', async () => {
  const model = twoLayers({ moreInputs: { second: [1, [256, 128]] } });
  const statistics = await calibrate(model, { runtime: ort, samples: rowSamples(16) });
  const declaration = message({ 11: valueInfo('second', 1, [256, 128]) });
  for (const [options, limit] of SETTINGS) {
    const restored = await decompress(await compress(model, { ...options, statistics }));
    assert.ok(Buffer.from(restored).includes(declaration), options.as);
    const { first, second } = await tensorsIn(restored);
    assert.deepEqual([first.dtype === 'float32', second.dtype], [false, 'float32']);
    assert.ok((await errorOf(ort, model, restored, rowSamples(4))) < limit, options.as);
  }
});
