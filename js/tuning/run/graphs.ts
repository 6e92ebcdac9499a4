// A model's ONNX graphs, each loaded when it is first run.

import { invalid } from '../../base/errors.js';
import type { Files, JobOptions } from '../../base/options.js';
import { forSideInput } from '../../base/options.js';
import { openFiles } from '../../container/open-files.js';
import { ATTRIBUTE_TYPES, mapNodes } from '../../formats/onnx/build.js';
import type { Node, OnnxModel } from '../../formats/onnx/graph.js';
import { attributeOf, opsetOf, readOnnx, writeOnnx } from '../../formats/onnx/graph.js';
import type { GraphInput } from '../../formats/onnx/inputs.js';
import { inputsOfGraph } from '../../formats/onnx/inputs.js';
import { edited } from '../../formats/onnx/message.js';
import { memorySource, readToEnd, sizeOf } from '../../io/reader.js';
import type { ModelInput } from '../../model/inputs.js';
import type { ModelFile } from '../../model/model-file.js';
import { closeFiles } from '../../model/model-file.js';
import { OnnxFiles } from '../../model/onnx-files.js';
import { pathAs, variantOf } from '../../model/variants.js';

import { withTrueHalves } from './true-halves.js';

export interface LoadedGraph {
  /** In the model. */
  path: string;
  /** The graph under the empty path, and its external data by the paths that it names. */
  files: Files<Uint8Array>;
  onnx: OnnxModel;
  inputs: GraphInput[];
}

const DRAWS_AT_RANDOM = /^(Random(Normal|Uniform)(Like)?|Multinomial|Bernoulli)$/;
const SHOWN_GRAPHS = 4;

/** So that two models draw the same numbers. */
function seeded(node: Node): Node {
  if (!DRAWS_AT_RANDOM.test(node.op ?? '') || attributeOf(node, 'seed')) return node;
  const seed = { name: 'seed', type: ATTRIBUTE_TYPES.float, float: 1 };
  return edited(node, { attributes: [...(node.attributes ?? []), seed] });
}

/** What a runtime gets: a graph that gives the same results each time, and those that a GPU would. */
export async function filesToRun({ files, onnx }: LoadedGraph): Promise<Files<Uint8Array>> {
  const steady = withTrueHalves(mapNodes(onnx.graph ?? {}, seeded), opsetOf(onnx));
  if (steady === onnx.graph && !onnx.changed) return files;
  return {
    ...files,
    '': await readToEnd(await writeOnnx(edited(onnx, { graph: steady }), memorySource(files['']))),
  };
}

const listed = (paths: string[]) =>
  paths.slice(0, SHOWN_GRAPHS).join(', ') + (paths.length > SHOWN_GRAPHS ? ', …' : '');

/** The same for all of a graph's variants. */
const stemOf = (path: string) => (variantOf(path) ? pathAs(path, 'fp32') : path);

export class Graphs {
  readonly #onnxFiles: OnnxFiles;

  constructor(readonly files: readonly ModelFile[]) {
    this.#onnxFiles = new OnnxFiles(files);
    if (this.#onnxFiles.graphs.length === 0)
      throw invalid(
        'only an ONNX model can be run on samples. For another format, gather statistics with the PyTorch hook of the manual',
      );
  }

  /** `input` may be plain or a .tpz. */
  static async open(input: ModelInput, options: JobOptions): Promise<Graphs> {
    const files = await openFiles(input, forSideInput(options));
    try {
      return new Graphs(files);
    } catch (error) {
      await closeFiles(files);
      throw error;
    }
  }

  get paths(): string[] {
    return this.#onnxFiles.graphs.map(({ path }) => path);
  }

  /** The one that samples are for. */
  get onlyPath(): string {
    const { paths } = this;
    if (paths.length === 1) return paths[0];
    throw invalid(
      `there are ${paths.length} ONNX graphs (${listed(paths)}), and samples are for one: name it, or give a task or an app`,
    );
  }

  /** The graph that stands for `path`: that one, else its only variant, else the only graph. */
  resolve(path: string): string {
    const { paths } = this;
    const wanted = path.replace(/^\.\//, '');
    if (paths.includes(wanted)) return wanted;
    const variants = paths.filter((own) => stemOf(own) === stemOf(wanted));
    if (variants.length === 1 || paths.length === 1) return variants[0] ?? paths[0];
    throw invalid(`the model has no graph "${path}", only ${listed(paths)}`);
  }

  /** A graph's own file, and then its external data by the paths that it names. */
  filesOf(path: string): [name: string, file: ModelFile][] {
    const resolved = this.resolve(path);
    const graph = this.#onnxFiles.graphs.find((file) => file.path === resolved) as ModelFile;
    const data = graph.refersTo.flatMap((name): [string, ModelFile][] => {
      const file = this.#onnxFiles.fileAt(graph, name);
      return file ? [[name, file]] : [];
    });
    return [['', graph], ...data];
  }

  /** Without its weights. */
  async outline(path: string): Promise<Omit<LoadedGraph, 'files'>> {
    const [[, file]] = this.filesOf(path);
    const onnx = await readOnnx(file.source);
    return { path: file.path, onnx, inputs: inputsOfGraph(onnx.graph ?? {}) };
  }

  /** The bytes are not kept here, as a session has its own copy. */
  async load(path: string): Promise<LoadedGraph> {
    const files: Files<Uint8Array> = {};
    for (const [name, { source }] of this.filesOf(path))
      files[name] = await source.read(0, await sizeOf(source));
    return { ...(await this.outline(path)), files };
  }

  close(): Promise<void> {
    return closeFiles(this.files);
  }
}

export async function withGraphs<T>(
  input: ModelInput,
  options: JobOptions,
  work: (graphs: Graphs) => Promise<T>,
): Promise<T> {
  const graphs = await Graphs.open(input, options);
  return work(graphs).finally(() => graphs.close());
}
