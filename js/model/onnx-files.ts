// The ONNX graphs among a model's files, and where their tensors lie.
import type { OnnxTensor } from '../formats/onnx/graph.js';
import { locate } from '../formats/onnx/tensor.js';
import type { ModelFile } from './model-file.js';
import { folderOf, PathMap } from './paths.js';
import type { ModelTensor } from './tensors.js';

export class OnnxFiles {
  readonly graphs: ModelFile[];
  readonly #byPath = new PathMap<ModelFile>();
  readonly #byOffset = new Map<ModelFile, Map<number, ModelTensor>>();

  constructor(files: readonly ModelFile[], tensors: readonly ModelTensor[] = []) {
    for (const file of files) {
      this.#byPath.set(file.path, file);
      this.#byOffset.set(file, new Map());
    }
    for (const tensor of tensors) {
      const [{ file, region }] = tensor.regions;
      if (region.length > 0) this.#byOffset.get(file)?.set(region.offset, tensor);
    }
    const data = new Set(
      files.flatMap((file) => file.refersTo.map((path) => this.fileAt(file, path))),
    );
    this.graphs = files.filter((file) => file.format === 'onnx' && !data.has(file));
  }

  /** With no path, the graph's own. */
  fileAt(graph: ModelFile, path?: string): ModelFile | undefined {
    return path === undefined ? graph : this.#byPath.get(folderOf(graph.path) + path);
  }

  tensorFor(graph: ModelFile, stored: OnnxTensor): ModelTensor | undefined {
    const span = locate(stored)?.spans[0];
    const file = span?.length ? this.fileAt(graph, span.file) : undefined;
    return span && file && this.#byOffset.get(file)?.get(span.offset);
  }
}
