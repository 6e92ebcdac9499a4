// With `as: 'int8'`, quantizing comes before the cut into frames: its codes are the new model's weights.
import { groupBy } from '../../base/collections.js';
import type { ByteSource } from '../../io/reader.js';
import type { ModelFile, Outcome, Region } from '../../model/model-file.js';
import { OnnxFiles } from '../../model/onnx-files.js';
import { readModel } from '../../model/read-model.js';
import { type ModelTensor, tensorsOf } from '../../model/tensors.js';
import { isFloatInOnnx } from '../analyse/analyse.js';
import type { Analysis, Weight } from '../analyse/analysis.js';
import { chooseCopies, mayBeCopied } from '../analyse/copies.js';
import { findTwins } from '../analyse/twins.js';
import type { Recipe } from '../plan/recipe.js';
import type { Steps } from '../plan/steps.js';
import type { ByteWeight } from './codes.js';
import { convertGraph } from './files.js';

const keyOf = ({ path }: ModelFile, { tensor }: Region) =>
  JSON.stringify([path, tensor.name, tensor.dtype, tensor.shape]);

const regionsByKey = (tensors: readonly ModelTensor[]) =>
  groupBy(
    tensors.flatMap(({ regions }) => regions),
    ({ file, region }) => keyOf(file, region),
  );

/** Where each region that stayed as it was lies now. */
function successorsOf(kept: ModelTensor[], now: ModelTensor[]): Map<Region, Region> {
  const after = regionsByKey(now);
  return new Map(
    [...regionsByKey(kept)].flatMap(([key, before]) =>
      before.flatMap(({ region }, i) => {
        const successor = after.get(key)?.[i];
        return successor ? [[region, successor.region] as const] : [];
      }),
    ),
  );
}

/** `recipe` is that for floats, and goes on to hold for the weights that stay so. `quantize` may give the reason for that. */
export async function convertToInt8(
  analysis: Analysis,
  steps: Steps,
  recipe: Recipe,
  quantize: (weight: Weight, step: number) => Promise<ByteWeight | string>,
  signal?: AbortSignal,
): Promise<Recipe> {
  const weights = new Map(
    [...steps.keys()].flatMap((weight) =>
      weight.tensors.map((tensor) => [tensor, weight] as const),
    ),
  );
  const results = new Map<Weight, ByteWeight | string>();
  async function bytesOf(tensor: ModelTensor) {
    const weight = weights.get(tensor);
    if (!weight?.tensors.every(isFloatInOnnx)) return undefined;
    const bytes = results.get(weight) ?? (await quantize(weight, Number(steps.get(weight))));
    results.set(weight, bytes);
    return typeof bytes === 'string' ? undefined : { weight, bytes };
  }
  const onnxFiles = new OnnxFiles(analysis.files, analysis.tensors);
  const graphs = [];
  for (const file of onnxFiles.graphs)
    graphs.push({ file, ...(await convertGraph(file, onnxFiles, bytesOf)) });

  const sources = new Map<ModelFile, ByteSource>(graphs.flatMap((graph) => [...graph.sources]));
  const opened = analysis.files.map((file) => ({
    path: file.path,
    source: sources.get(file) ?? file.source,
  }));
  // Problems were reported when the originals were read.
  const files = (await readModel(opened, { report() {} })).map((file, i) =>
    sources.has(analysis.files[i]) ? { ...file, isAltered: true } : analysis.files[i],
  );
  const tensors = tensorsOf(files);
  const converted = new Set(graphs.flatMap((graph) => [...graph.converted]));
  const successors = successorsOf(
    analysis.tensors.filter((tensor) => !converted.has(tensor)),
    tensors,
  );
  const moved = <T>(byRegion: Iterable<readonly [Region, T]>) =>
    new Map(
      [...byRegion].flatMap(([region, value]) =>
        successors.has(region) ? [[successors.get(region) as Region, value] as const] : [],
      ),
    );

  const whyFloat = (weight: Weight) => {
    const result = results.get(weight);
    return typeof result === 'string' ? result : 'it is no part of a graph that can be rewritten';
  };
  const notes: Map<Region, Outcome> = moved(
    [...weights]
      .filter(([tensor]) => isFloatInOnnx(tensor))
      .map(
        ([{ regions }, weight]) => [regions[0].region, { floatBecause: whyFloat(weight) }] as const,
      ),
  );
  const outcomes = new Map(
    graphs.flatMap((graph) => graph.weights.map(({ name, outcome }) => [name, outcome] as const)),
  );
  for (const { entry, regions } of tensors) {
    const outcome = outcomes.get(entry.name);
    if (outcome && entry.dtype.endsWith('int8')) notes.set(regions[0].region, outcome);
  }
  return {
    files,
    treatments: moved(recipe.treatments),
    reasons: moved(recipe.reasons),
    copies: chooseCopies(files, await findTwins(tensors.filter(mayBeCopied), signal)),
    notes,
  };
}
