// A gate on what matters: the sample's outputs.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { compress, openModel, softmax } from 'tensorpress';
import { loadClassifier } from '../../examples/fashion.js';
import { SAMPLE, sample } from './support.js';

const pictures = await (await openModel(readFileSync(SAMPLE.replace('fashion', 'pictures')))).get(
  'pictures',
);
const oddsOf = async (model) => softmax((await loadClassifier(model))(pictures)).data;
const expected = await oddsOf(sample());

// Each limit is about half as much again as was measured, or a third of a bit.
for (const [bits, limit] of [
  [2.5, 2.8e-3],
  [4, 4.5e-4],
  [6, 2.8e-5],
]) {
  test(`at ${bits} bits, the sample's KL divergence is under ${limit}`, async () => {
    const odds = await oddsOf(await compress(sample(), { bits }));
    const total = expected.reduce((sum, p, i) => sum + (p > 0 ? p * Math.log(p / odds[i]) : 0), 0);
    assert.ok(total / pictures.shape[0] < limit, `it is ${total / pictures.shape[0]}`);
  });
}
