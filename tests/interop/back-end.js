import assert from 'node:assert/strict';
import * as reference from 'onnxruntime-web';
import { relativeErrorOf, runAll } from '../js/networks.js';
import { GRAPHS, resultsFor } from '../js/target-graphs.js';

export const cases = [];
for (const [name, graph] of Object.entries(GRAPHS)) {
  const expected = await runAll(reference, graph.model, graph.runs);
  cases.push({ name, ...graph, expected, results: await resultsFor(graph, reference) });
}

/** Wherever an original runs right, what each target makes of it must too. `run` gives a model's outputs. */
export async function checkBackEnd(
  run,
  { hasHalves = true, only = /./, fewestGraphs = cases.length } = {},
) {
  const failures = [];
  let graphs = 0;
  for (const { name, model, runs, expected, results } of cases.filter(({ name }) =>
    only.test(name),
  )) {
    const errorOf = async (candidate) => relativeErrorOf(expected, await run(candidate, runs));
    if (!((await errorOf(model).catch(() => 1)) < 1e-3)) continue;
    graphs++;
    for (const result of results.filter(({ isHalf }) => hasHalves || !isHalf)) {
      const error = await errorOf(result.model).catch(String);
      if (!(error < result.limit)) failures.push(`${name}, ${result.name}: ${error}`);
    }
  }
  assert.equal(failures.join('\n'), '');
  assert.ok(graphs >= fewestGraphs, `only ${graphs} of the originals run here`);
}
