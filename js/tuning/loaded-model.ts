// An ONNX model in memory, ready for a runtime.
import { invalid } from '../base/errors.js';
import type { Files, JobOptions } from '../base/options.js';
import { openFiles } from '../container/open-files.js';
import { ATTRIBUTE_TYPES, mapNodes } from '../formats/onnx/build.js';
import {
  attributeOf,
  type Graph,
  type Node,
  type OnnxModel,
  readOnnx,
  writeOnnx,
} from '../formats/onnx/graph.js';
import { edited } from '../formats/onnx/message.js';
import { memorySource, readToEnd, sizeOf } from '../io/reader.js';
import type { ModelInput } from '../model/inputs.js';
import { closeFiles, type ModelFile } from '../model/model-file.js';
import { OnnxFiles } from '../model/onnx-files.js';

export interface LoadedModel {
  /** The graph under the empty path, and its external data by the paths that it names. */
  files: Files<Uint8Array>;
  onnx: OnnxModel;
  graph: Graph;
}

const DRAWS_AT_RANDOM = /^(Random(Normal|Uniform)(Like)?|Multinomial|Bernoulli)$/;
const SHOWN_GRAPHS = 4;

/** So that two models draw the same numbers. */
function seeded(node: Node): Node {
  if (!DRAWS_AT_RANDOM.test(node.op ?? '') || attributeOf(node, 'seed')) return node;
  const seed = { name: 'seed', type: ATTRIBUTE_TYPES.float, float: 1 };
  return edited(node, { attributes: [...(node.attributes ?? []), seed] });
}

/** The model's files with another graph. */
export async function filesWith(
  { files, onnx }: LoadedModel,
  graph: Graph,
): Promise<Files<Uint8Array>> {
  return {
    ...files,
    '': await readToEnd(await writeOnnx(edited(onnx, { graph }), memorySource(files['']))),
  };
}

async function parsed(files: Files<Uint8Array>): Promise<LoadedModel> {
  const onnx = await readOnnx(memorySource(files['']));
  return { files, onnx, graph: onnx.graph ?? {} };
}

function onlyGraphIn({ graphs }: OnnxFiles): ModelFile {
  if (graphs.length === 1) return graphs[0];
  const paths = graphs.slice(0, SHOWN_GRAPHS).map(({ path }) => path);
  throw invalid(
    graphs.length === 0
      ? 'only an ONNX model can be run on samples. For another format, gather statistics with the PyTorch hook of the manual'
      : `there are ${graphs.length} ONNX graphs (${paths.join(', ')}), and samples are for one: name it`,
  );
}

/** `input` may be plain or a .tpz. */
export async function loadModel(input: ModelInput, options: JobOptions): Promise<LoadedModel> {
  const opened = await openFiles(input, { ...options, onProgress: undefined });
  try {
    const onnxFiles = new OnnxFiles(opened);
    const graphFile = onlyGraphIn(onnxFiles);
    const files: Files<Uint8Array> = {};
    for (const path of [undefined, ...graphFile.refersTo]) {
      const source = onnxFiles.fileAt(graphFile, path)?.source;
      if (source) files[path ?? ''] = await source.read(0, await sizeOf(source));
    }
    const model = await parsed(files);
    const graph = mapNodes(model.graph, seeded);
    return graph === model.graph ? model : await parsed(await filesWith(model, graph));
  } finally {
    await closeFiles(opened);
  }
}
