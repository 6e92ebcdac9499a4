// Compares a candidate with the original on samples.

import { sum } from '../base/bytes.js';
import { append } from '../base/collections.js';
import type { JobOptions } from '../base/options.js';
import { energyOfOutputs } from '../engine/statistics.js';
import { readTensor } from '../model/read-tensor.js';
import { tensorsOf } from '../model/tensors.js';
import { sameShape } from '../tensor/shape.js';
import { floatsOf } from '../tensor/tensor.js';
import { readLoaded } from './calibration.js';
import { fitFeeds, inputsOfGraph } from './feeds.js';
import { inputsOfLayer, type LayerInput, watchLayers } from './layer-inputs.js';
import type { LoadedModel } from './loaded-model.js';
import { type OutputCheck, OutputErrors } from './output-errors.js';
import { type RuntimeOptions, type Values, withSession } from './runtime.js';

export interface CheckResult {
  samples: number;
  outputs: OutputCheck[];
  /** The mean time of a run. The first, which warms up, counts only if it is the only one. */
  milliseconds: { original: number; candidate: number };
}

const RUNS_FOR_LAYERS = 4;
const ROWS_PER_RUN = 32;

/** The root mean square of the layers' relative errors on the original's inputs. Infinity if the candidate lacks their weights. */
async function errorOfLayers(
  original: LoadedModel,
  candidate: LoadedModel,
  runs: Values[],
  options: RuntimeOptions,
): Promise<number> {
  const files = await readLoaded(original, options);
  const [ours, theirs] = [files, await readLoaded(candidate, options)].map(
    (its) => new Map(tensorsOf(its).map((tensor) => [tensor.name, tensor])),
  );
  const seen = new Map<string, { layer: LayerInput['layer']; rows: Float32Array }[]>();
  await watchLayers(original, files, runs, options, (inputs) => {
    for (const [name, [{ layer, rows }]] of inputs)
      if (layer.kind !== 'table') append(seen, name, { layer, rows: rows(ROWS_PER_RUN, 0) });
  });
  const errors: number[] = [];
  for (const [name, inputs] of seen) {
    const [before, after] = [ours.get(name), theirs.get(name)];
    if (
      !before ||
      after?.entry.dtype !== before.entry.dtype ||
      !sameShape(before.entry.shape, after.entry.shape)
    )
      return Infinity;
    const [values, others] = [
      floatsOf(await readTensor(before)),
      floatsOf(await readTensor(after)),
    ];
    const [{ layer }] = inputs;
    const outputsAreColumns = layer.outputAxis > 0;
    const matrix = {
      values,
      outputsAreColumns,
      columns: outputsAreColumns ? before.entry.shape[1] : inputsOfLayer(layer),
    };
    const noise = sum(inputs, ({ rows }) => energyOfOutputs(rows, matrix, others));
    errors.push(noise && noise / sum(inputs, ({ rows }) => energyOfOutputs(rows, matrix)));
  }
  const error = Math.sqrt(sum(errors, (one) => one) / errors.length);
  return Number.isNaN(error) ? Infinity : error;
}

/** Both models run side by side, so that no output need be kept. */
export async function judge(
  original: LoadedModel,
  candidate: LoadedModel,
  runs: AsyncIterable<Values> | Iterable<Values>,
  options: RuntimeOptions & JobOptions,
): Promise<CheckResult> {
  const errors = new Map<string, OutputErrors>();
  const candidateInputs = inputsOfGraph(candidate.graph);
  const firstRuns: Values[] = [];
  let samples = 0;
  const spent = { original: 0, candidate: 0 };
  async function timed(model: keyof typeof spent, run: () => Promise<Values>): Promise<Values> {
    const start = performance.now();
    const outputs = await run();
    spent[model] += performance.now() - start;
    return outputs;
  }
  await withSession(original.files, options, (runOriginal) =>
    withSession(candidate.files, options, async (runCandidate) => {
      for await (const feeds of runs) {
        const candidateFeeds = fitFeeds(feeds, candidateInputs, samples).values;
        if (samples === 1) Object.assign(spent, { original: 0, candidate: 0 });
        const expected = await timed('original', () => runOriginal(feeds));
        const actual = await timed('candidate', () => runCandidate(candidateFeeds));
        for (const [name, output] of Object.entries(expected)) {
          const its = errors.get(name) ?? new OutputErrors(name);
          errors.set(name, its);
          its.add(output, actual[name], samples);
        }
        if (samples++ < RUNS_FOR_LAYERS) firstRuns.push(structuredClone(feeds));
        options.onProgress?.({ done: samples });
      }
    }),
  );
  const hasChanged = [...errors.values()].some(({ firstChanged }) => firstChanged !== undefined);
  const layerError = hasChanged ? await errorOfLayers(original, candidate, firstRuns, options) : 0;
  const timedRuns = Math.max(1, samples - 1);
  return {
    samples,
    outputs: [...errors.values()].map((its) => its.result(layerError)),
    milliseconds: { original: spent.original / timedRuns, candidate: spent.candidate / timedRuns },
  };
}

export const worstErrorIn = ({ outputs }: CheckResult) =>
  Math.max(0, ...outputs.map(({ relativeError }) => relativeError));
