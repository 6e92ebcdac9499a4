// Calibration from end to end: gather what the layers get, then probe what their errors do.

import { sum } from '../base/bytes.js';
import type { JobOptions } from '../base/options.js';
import { analyse } from '../encoder/analyse/analyse.js';
import { FREE } from '../encoder/analyse/constraints.js';
import { FEWEST_VALUES } from '../encoder/analyse/reasons.js';
import type { WeightStatistics } from '../encoder/analyse/statistics.js';
import { frameBytesFor } from '../encoder/pieces/treatment.js';
import { read } from '../encoder/read/read.js';
import { rewrite } from '../encoder/read/rewrite.js';
import { inputsOf } from '../model/inputs.js';
import type { ModelFile } from '../model/model-file.js';
import type { ModelTensor } from '../model/tensors.js';
import { sizeOfShape } from '../tensor/shape.js';
import { inputsOfGraph } from './feeds.js';
import { Gatherer } from './gatherer.js';
import { watchLayers } from './layer-inputs.js';
import type { LoadedModel } from './loaded-model.js';
import { probe } from './probe.js';
import type { RuntimeOptions, Values } from './runtime.js';
import { isHeldOutSample, runsOf, type Samples } from './samples.js';
import { writeStatistics } from './statistics-file.js';

export interface SampleOptions extends JobOptions {
  /** The module of onnxruntime-web or onnxruntime-node. */
  runtime: object;
  samples: Samples;
}

export interface Calibration {
  statistics: Uint8Array<ArrayBuffer>;
  samples: number;
  /** The first of the runs that were held out. A lone sample can't be. */
  heldOut: Values[];
}

const MOST_HELD_OUT = 64;
// Each probe makes these runs: as many as take about half a second.
const [FEWEST_PROBE_RUNS, MOST_PROBE_RUNS] = [4, 16];
const PRODUCTS_PER_PROBE = 4e9;
// Progress counts runs, as if the probes were this many.
const PROBES_AS_RUNS = 1000;

export const readLoaded = ({ files }: LoadedModel, { signal }: JobOptions) =>
  read(inputsOf(files), { signal });

async function gather(
  model: LoadedModel,
  files: ModelFile[],
  options: SampleOptions & RuntimeOptions,
) {
  const gatherers = new Map<string, Gatherer>();
  const kept: Values[] = [];
  let [samples, products] = [0, 0];
  await watchLayers(
    model,
    files,
    runsOf(options.samples, inputsOfGraph(model.graph), options),
    options,
    (inputs, feeds) => {
      const isHeldOut = isHeldOutSample(samples);
      for (const [name, its] of inputs) {
        const gatherer = gatherers.get(name) ?? new Gatherer(name, its[0]);
        gatherers.set(name, gatherer);
        for (const input of its) gatherer.add(input, samples, isHeldOut);
      }
      // A copy, as a generator may fill the same arrays again.
      if (samples === 0 || (isHeldOut && kept.length <= MOST_HELD_OUT))
        kept.push(structuredClone(feeds));
      products += sum([...inputs.values()].flat(), ({ layer, count }) =>
        layer.kind === 'table' ? 0 : count * sizeOfShape(layer.weight.tensor.dims ?? []),
      );
      samples++;
      options.onProgress?.({ done: samples });
    },
  );
  const gathered = new Map([...gatherers].map(([name, gatherer]) => [name, gatherer.finish()]));
  // On the samples that it was fitted to, error feedback would look better than it is.
  const heldOut = kept.slice(1);
  const affordable = Math.min(
    MOST_PROBE_RUNS,
    Math.ceil((PRODUCTS_PER_PROBE * samples) / products),
  );
  const probeRuns = (heldOut.length > 0 ? heldOut : kept).slice(
    0,
    Math.max(FEWEST_PROBE_RUNS, affordable),
  );
  return { gathered, samples, heldOut, probeRuns };
}

export async function calibrateLoaded(
  model: LoadedModel,
  options: SampleOptions,
): Promise<Calibration> {
  const files = await readLoaded(model, options);
  const { gathered, samples, heldOut, probeRuns } = await gather(model, files, options);
  const known = new Map<ModelTensor, WeightStatistics>();
  const analysis = await analyse(
    await rewrite(files),
    {
      budget: {},
      keep: [],
      frameBytes: frameBytesFor(),
      constraintsOf: () => FREE,
      statistics: {
        async of(tensors) {
          for (const tensor of tensors)
            if (sizeOfShape(tensor.entry.shape) >= FEWEST_VALUES)
              known.set(tensor, gathered.get(tensor.name) ?? {});
          // With fine steps for the very rows that the samples meet, a probe would miss what the others do.
          return new Map(
            [...known].map(([tensor, statistics]) => [
              tensor,
              { ...statistics, lookups: undefined },
            ]),
          );
        },
      },
    },
    options,
  );
  const sensitivities = await probe(analysis, probeRuns, {
    ...options,
    advance: (done) =>
      options.onProgress?.({
        done: samples + Math.floor(done * PROBES_AS_RUNS),
        total: samples + PROBES_AS_RUNS,
      }),
    statisticsOf: ({ tensors }) => tensors.map((tensor) => known.get(tensor) ?? {}),
  });
  if (!sensitivities)
    options.onWarning?.({
      code: 'LENGTH_CHANGES',
      message:
        "the length of the model's output changes with its weights, as that of speech does, so the bits go by the layers' own errors",
    });
  const ofWeights = analysis.weights.flatMap((weight) =>
    weight.tensors.map(
      (tensor) =>
        [tensor, { ...known.get(tensor), sensitivity: sensitivities?.get(weight) }] as const,
    ),
  );
  return { statistics: await writeStatistics(new Map(ofWeights)), samples, heldOut };
}
