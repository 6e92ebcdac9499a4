// Lays a graph's external data out anew, once some of its tensors have changed.

import { sum } from '../../base/bytes.js';
import { unsupported } from '../../base/errors.js';
import type { OnnxModel, OnnxTensor } from '../../formats/onnx/graph.js';
import { writeOnnx } from '../../formats/onnx/graph.js';
import { edited } from '../../formats/onnx/message.js';
import { EXTERNAL, externalEntryOf, locate, mapTensors } from '../../formats/onnx/tensor.js';
import type { ByteSource } from '../../io/reader.js';
import type { Splice } from '../../io/spliced-source.js';
import { splicedSource } from '../../io/spliced-source.js';
import type { ModelFile } from '../../model/model-file.js';
import type { OnnxFiles } from '../../model/onnx-files.js';
import type { LoweredWeight } from './lower-model.js';

// That of a SIMD vector, for runtimes that map the file.
const ALIGNMENT = 16;

class DataFile {
  readonly splices: Splice[] = [];
  #size = 0;

  /** `location` is its path, as the graph spells it. */
  constructor(private readonly location: string) {}

  /** Appends the tensor's bytes, and returns the tensor that points at them. It has no checksum. */
  add(tensor: OnnxTensor, bytes: Splice): OnnxTensor {
    const padding = new Uint8Array(-this.#size & (ALIGNMENT - 1));
    const entries = {
      location: this.location,
      offset: this.#size + padding.length,
      length: bytes.length,
    };
    this.splices.push(padding, bytes);
    this.#size += sum([padding, bytes], ({ length }) => length);
    const externalData = Object.entries(entries).map(([key, value]) => ({
      key,
      value: String(value),
    }));
    return edited(tensor, { rawData: undefined, externalData, dataLocation: EXTERNAL });
  }
}

/** The new bytes of a graph's file, and of those that it refers to. */
export async function sourcesOf(
  file: ModelFile,
  onnxFiles: OnnxFiles,
  model: OnnxModel,
  weights: LoweredWeight[],
): Promise<Map<ModelFile, ByteSource>> {
  const dataFiles = new Map<ModelFile | undefined, DataFile>();
  function dataFileAt(location: string): DataFile {
    const home = onnxFiles.fileAt(file, location);
    const dataFile = dataFiles.get(home) ?? new DataFile(location);
    dataFiles.set(home, dataFile);
    return dataFile;
  }
  const locations = new Map<OnnxTensor, string | undefined>(
    weights.map(({ packed, location }) => [packed.codes, location]),
  );
  let accountedFor = weights
    .flatMap(({ tensors }) => tensors)
    .filter(({ regions }) => regions[0].file !== file).length;
  const placed = await mapTensors(model, async (tensor) => {
    const location = locations.get(tensor);
    if (location) return dataFileAt(location).add(tensor, tensor.rawData as Uint8Array);
    const home = externalEntryOf(tensor, 'location')?.value;
    if (!home) return tensor;
    accountedFor++;
    // One that got new values has them as raw data.
    return dataFileAt(home).add(tensor, tensor.rawData ?? (locate(tensor)?.spans[0] as Splice));
  });

  const homes = new Set(file.refersTo.flatMap((path) => onnxFiles.fileAt(file, path) ?? []));
  if (sum(homes, ({ regions }) => regions.length) !== accountedFor)
    throw unsupported(
      "a new graph needs all of the old one's external data, in files that no other graph uses",
    );
  const sources = new Map<ModelFile, ByteSource>([[file, await writeOnnx(placed, file.source)]]);
  for (const home of homes)
    sources.set(home, splicedSource(home.source, dataFiles.get(home)?.splices ?? []));
  return sources;
}
