// Real models give what onnxruntime gives.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as peer from 'onnxruntime-node';
import * as ours from '../../dist/run.js';
import { RUNNABLE } from './runnable.js';
import { errorOf, WORKLOADS } from './workloads.js';

/** Later runs have the first one's plans and caches to get wrong. */
async function outputOf(runtime, path, workload) {
  const session = await runtime.InferenceSession.create(await path(), { logSeverityLevel: 3 });
  const run = await WORKLOADS[workload](runtime, session);
  const values = [];
  for (let left = { kokoro: 1, spectrogram: 1, token: 16 }[workload] ?? 2; left > 0; left--)
    values.push([...(await run())]);
  await session.release();
  return values.flat();
}

for (const [name, { path, workload, float }] of Object.entries(RUNNABLE)) {
  test(name, async (t) => {
    const [actual, theirs] = [
      await outputOf(ours, path, workload),
      await outputOf(peer, path, workload),
    ];
    const expected = float ? await outputOf(peer, float, workload) : theirs;
    const [error, limit] = [errorOf(actual, expected), float ? errorOf(theirs, expected) : 1e-3];
    t.diagnostic(`${error.toPrecision(3)}, against ${limit.toPrecision(3)}`);
    // Two runtimes round the same activations differently, and either may be the luckier.
    assert.ok(Number.isFinite(limit) && error <= limit * (float ? 1.15 : 1), `${error} > ${limit}`);
  });
}
