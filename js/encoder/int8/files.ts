// From a float model and its steps to the files of the int8 model.
import { unsupported } from '../../base/errors.js';
import {
  attributeOf,
  type Graph,
  type OnnxModel,
  type OnnxTensor,
  readOnnx,
  subgraphsOf,
  writeOnnx,
} from '../../formats/onnx/graph.js';
import { layersOf } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';
import { locate, mapTensors } from '../../formats/onnx/tensor.js';
import type { ByteSource } from '../../io/reader.js';
import { splicedSource } from '../../io/spliced-source.js';
import type { ModelFile } from '../../model/model-file.js';
import type { OnnxFiles } from '../../model/onnx-files.js';
import type { ModelTensor } from '../../model/tensors.js';
import type { Weight } from '../analyse/analysis.js';
import type { ByteWeight } from './codes.js';
import { DataFile } from './external-data.js';
import { type Conversions, withInt8 } from './graph.js';
import { Int8Operators, type StoredWeight } from './operators.js';

const OLDEST_OPSET = 11;
// From this version on, an initializer need not be an input too.
const OLDEST_IR = 4;

export function opsetForInt8({ opsets = [] }: OnnxModel): number {
  const { version = 0 } = opsets.find(({ domain }) => !domain || domain === 'ai.onnx') ?? {};
  if (version >= OLDEST_OPSET) return version;
  throw unsupported(
    `as int8 needs opset ${OLDEST_OPSET} or later, and this model has ${version}: export it again, or raise it with onnx.version_converter`,
  );
}

function* storedIn({ nodes = [], initializers = [] }: Graph): Generator<OnnxTensor> {
  yield* initializers;
  for (const node of nodes) {
    const value = node.op === 'Constant' ? attributeOf(node, 'value')?.tensor : undefined;
    if (value) yield value;
    for (const inner of subgraphsOf(node)) yield* storedIn(inner);
  }
}

export interface ConvertedGraph {
  /** Of the graph and its external data. */
  sources: Map<ModelFile, ByteSource>;
  /** The old tensors that are gone, and the new weights. */
  converted: Set<ModelTensor>;
  weights: StoredWeight[];
}

/** `bytesOf` gives undefined for a tensor that stays as it is. */
export async function convertGraph(
  file: ModelFile,
  onnxFiles: OnnxFiles,
  bytesOf: (tensor: ModelTensor) => Promise<{ weight: Weight; bytes: ByteWeight } | undefined>,
): Promise<ConvertedGraph> {
  const model = await readOnnx(file.source);
  const graph = model.graph ?? {};
  const operators = new Int8Operators(opsetForInt8(model));
  const multiplied = new Set(
    layersOf(graph).flatMap(({ kind, weight }) => (kind === 'product' ? weight.tensor : [])),
  );
  const conversions: Conversions = new Map();
  const converted = new Set<ModelTensor>();
  const weights = new Map<Weight, StoredWeight & { location?: string }>();
  for (const stored of storedIn(graph)) {
    const tensor = onnxFiles.tensorFor(file, stored);
    const found = tensor && (await bytesOf(tensor));
    if (!found) continue;
    const { tensors, transposes } = found.weight;
    const location = locate(stored)?.spans[0].file;
    const weight = weights.get(found.weight) ?? {
      ...found.bytes,
      name: tensor.name,
      shape: tensors[0].entry.shape,
      isMultiplied: false,
      location,
    };
    weight.isMultiplied ||= multiplied.has(stored);
    weights.set(found.weight, weight);
    conversions.set(stored, { weight, isTransposed: transposes.has(tensor) });
    converted.add(tensor);
  }
  if (converted.size === 0) return { sources: new Map(), converted, weights: [] };

  const dataFiles = new Map<ModelFile | undefined, DataFile>();
  const dataFileAt = (location: string) => {
    const home = onnxFiles.fileAt(file, location);
    if (!dataFiles.has(home)) dataFiles.set(home, new DataFile(location));
    return dataFiles.get(home) as DataFile;
  };
  const fresh = new Map(
    [...weights.values()].map((weight) => [operators.store(weight), weight.location]),
  );
  const rewritten = edited(model, {
    graph: withInt8(graph, conversions, operators, [...fresh.keys()]),
    irVersion: Math.max(OLDEST_IR, model.irVersion ?? 0),
  });
  let moved = 0;
  const placed = await mapTensors(rewritten, async (tensor) => {
    const location = fresh.get(tensor);
    if (location) return dataFileAt(location).add(tensor, tensor.rawData as Uint8Array);
    const span = tensor.externalData && locate(tensor)?.spans[0];
    if (!span?.file) return tensor;
    moved++;
    return dataFileAt(span.file).add(tensor, { offset: span.offset, length: span.length });
  });

  const sources = new Map<ModelFile, ByteSource>([[file, await writeOnnx(placed, file.source)]]);
  const homes = new Set(file.refersTo.flatMap((path) => onnxFiles.fileAt(file, path) ?? []));
  const external = [...homes].flatMap(({ regions }) => regions).length;
  if (external !== moved + [...converted].filter(({ regions }) => regions[0].file !== file).length)
    throw unsupported(
      "as int8 needs all of a graph's external data, in files that no other graph uses",
    );
  for (const home of homes)
    sources.set(home, splicedSource(home.source, dataFiles.get(home)?.splices ?? []));
  return { sources, converted, weights: [...weights.values()] };
}
