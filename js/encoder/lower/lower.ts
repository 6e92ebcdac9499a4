// Stage 6: from quantized weights to the files that the model restores to.

import { groupBy } from '../../base/collections.js';
import type { OnnxTensor } from '../../formats/onnx/graph.js';
import { readOnnx } from '../../formats/onnx/graph.js';
import { withSizedCaches } from '../../formats/onnx/inputs.js';
import type { ByteSource } from '../../io/reader.js';
import type { ModelFile, Outcome, Region } from '../../model/model-file.js';
import { OnnxFiles } from '../../model/onnx-files.js';
import { readModel } from '../../model/read-model.js';
import type { ModelTensor } from '../../model/tensors.js';
import { tensorsOf } from '../../model/tensors.js';
import type { Analysis } from '../analyse/analysis.js';
import { chooseCopies, mayBeCopied } from '../analyse/copies.js';
import { isFloat } from '../analyse/reasons.js';
import { findTwins } from '../analyse/twins.js';
import type { Treatment } from '../pieces/treatment.js';
import type { QuantizedWeight } from '../quantize/quantized-weight.js';
import { sourcesOf } from './external-data.js';
import { lowerModel, withCurrentIr } from './lower-model.js';
import type { Recipe } from './recipe.js';
import type { Target } from './target.js';

const keyOf = ({ file, region: { tensor } }: ModelTensor['regions'][number]) =>
  JSON.stringify([file.path, tensor.name, isFloat(tensor) || tensor.dtype, tensor.shape]);

/** For each region that a rewritten file still has, the one that it was. Namesakes keep their order. */
function originsOfStayers(
  before: readonly ModelTensor[],
  after: readonly ModelTensor[],
): Map<Region, Region> {
  const [olds, news] = [before, after].map((tensors) =>
    groupBy(
      tensors.flatMap(({ regions }) => regions),
      keyOf,
    ),
  );
  const origins = new Map<Region, Region>();
  for (const [key, placed] of olds)
    for (const [i, { region }] of (news.get(key) ?? []).slice(0, placed.length).entries())
      origins.set(region, placed[i].region);
  return origins;
}

async function reread(
  files: readonly ModelFile[],
  sources: Map<ModelFile, ByteSource>,
): Promise<ModelFile[]> {
  const opened = files.map((file) => ({
    path: file.path,
    source: sources.get(file) ?? file.source,
  }));
  // Problems were reported when the originals were read.
  const read = await readModel(opened, { report() {} });
  return files.map((file, i) => (sources.has(file) ? { ...read[i], isAltered: true } : file));
}

async function lowerFiles(
  { files, tensors, kept, ranges }: Analysis,
  quantized: readonly QuantizedWeight[],
  { lowering, finish }: Target,
) {
  const byTensor = new Map(
    quantized.flatMap((one) => one.weight.tensors.map((tensor) => [tensor, one])),
  );
  const onnxFiles = new OnnxFiles(files, tensors);
  const sources = new Map<ModelFile, ByteSource>();
  const weights = [];
  for (const file of onnxFiles.graphs) {
    function find(stored: OnnxTensor) {
      const tensor = onnxFiles.tensorFor(file, stored);
      const its = tensor && byTensor.get(tensor);
      return its && { tensor, quantized: its };
    }
    const given = withSizedCaches(withCurrentIr(await readOnnx(file.source)));
    const lowered = lowering
      ? lowerModel(given, find, lowering)
      : { model: given, weights: [], replaced: [] };
    const origins = new Map<OnnxTensor, ModelTensor>(
      lowered.weights.map(({ packed, tensors: [first] }) => [packed.codes, first]),
    );
    const originOf = (stored: OnnxTensor) =>
      stored.offset === undefined ? origins.get(stored) : onnxFiles.tensorFor(file, stored);
    const finishing = {
      originOf,
      kept,
      ranges: ranges.get(file) ?? {},
      replaced: lowered.replaced,
    };
    const model = (await finish?.(lowered.model, finishing)) ?? lowered.model;
    if (model === given) continue;
    for (const [old, source] of await sourcesOf(file, onnxFiles, model, lowered.weights))
      sources.set(old, source);
    weights.push(...lowered.weights);
  }
  return { files: await reread(files, sources), weights };
}

/** `inPlace` goes on to hold for the tensors that stay what they are. */
export async function lower(
  analysis: Analysis,
  quantized: readonly QuantizedWeight[],
  inPlace: Recipe,
  target: Target,
  signal?: AbortSignal,
): Promise<Recipe> {
  if (!quantized.some(({ integers }) => integers || target.finish)) return inPlace;
  const { files, weights } = await lowerFiles(analysis, quantized, target);
  const tensors = tensorsOf(files);
  const treatments = new Map<Region, Treatment>();
  const notes = new Map<Region, Outcome>();
  const origins = new Map<Region, { region: Region; suffix: string }>();

  const gone = new Set(weights.flatMap((weight) => weight.tensors));
  for (const [region, old] of originsOfStayers(
    analysis.tensors.filter((tensor) => !gone.has(tensor)),
    tensors,
  )) {
    const [treatment, note] = [inPlace.treatments.get(old), inPlace.notes.get(old)];
    if (treatment) treatments.set(region, treatment);
    if (note) notes.set(region, note);
    origins.set(region, { region: old, suffix: '' });
  }

  const added = tensors.filter(({ regions }) => !origins.has(regions[0].region));
  const byName = new Map(added.map(({ entry, regions }) => [entry.name, regions[0].region]));
  const blanks = new Set<Region>();
  for (const {
    quantized: { integers },
    packed: { codes },
    tensors: [first],
    vectors,
    expandedFor,
  } of weights) {
    const region = byName.get(codes.name) as Region;
    blanks.add(region);
    notes.set(region, { expandedFor });
    if (integers) treatments.set(region, integers.codes);
    for (const name of [codes.name, ...vectors])
      origins.set(byName.get(name) as Region, {
        region: first.regions[0].region,
        suffix: name.slice(codes.name.length),
      });
  }
  const filled = tensors.filter(
    (tensor) => mayBeCopied(tensor) && !blanks.has(tensor.regions[0].region),
  );
  const copies = chooseCopies(files, await findTwins(filled, signal));
  return { files, frameBytes: analysis.frameBytes, treatments, notes, origins, copies };
}
