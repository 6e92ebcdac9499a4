// Random small graphs give what onnxruntime gives, with the passes and without.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as peer from 'onnxruntime-web';
import * as ours from 'tensorpress/run';
import { differenceOf } from './graph.js';
import { KINDS, randomGraph } from './random-graphs.js';

const GRAPHS_OF_EACH_KIND = Number(process.env.GRAPHS ?? 25);
const PASSES =
  'Identity,ConstantFolding,DynamicQuantization,TokenScaling,IntegerWeights,Normalization,Attention,Packing,Activations,LayerEpilogues,CacheInPlace';
const WAYS = {
  'with the passes': {},
  without: { extra: { optimization: { disable_specified_optimizers: PASSES } } },
};

peer.env.wasm.numThreads = 1;
ours.env.wasm.numThreads = 1;

for (const kind of Object.keys(KINDS)) {
  test(kind, async () => {
    const faults = [];
    for (let seed = 1; seed <= GRAPHS_OF_EACH_KIND; seed++) {
      const graph = randomGraph(kind, 7919 * seed);
      const expected = await graph.runOn(peer, { graphOptimizationLevel: 'disabled' });
      for (const [way, options] of Object.entries(WAYS)) {
        const fault = await graph
          .runOn(ours, options)
          .then((actual) => differenceOf(actual, expected, graph.tolerance), String);
        if (fault) faults.push(`seed ${seed}, ${way}: ${fault}`);
      }
    }
    assert.equal(faults.join('\n'), '');
  });
}
