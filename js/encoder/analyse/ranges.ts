// How large a graph's values got on the samples, which decides what fits in half precision.

import { utf8 } from '../../base/bytes.js';
import { checksumOf } from '../../engine/decoder.js';
import type { Graph } from '../../formats/onnx/graph.js';
import { readOnnx } from '../../formats/onnx/graph.js';
import { nodesIn } from '../../formats/onnx/layers.js';
import type { ModelFile } from '../../model/model-file.js';
import { OnnxFiles } from '../../model/onnx-files.js';

/** By the name of a value, its largest magnitude. Absent where it never ran, or was not finite. */
export type Ranges = Record<string, number | undefined>;

/** Names a graph by its nodes and their connections, as its path differs from one job to the next. */
export function fingerprintOf(graph: Graph): string {
  const nodes = [...nodesIn(graph)].map(([{ op, inputs, outputs }]) => [op, inputs, outputs]);
  return checksumOf(utf8(JSON.stringify(nodes)), 0n).toString(16);
}

/** `byFingerprint` is what the statistics hold. */
export async function rangesByFile(
  files: readonly ModelFile[],
  byFingerprint: Record<string, Ranges | undefined>,
): Promise<Map<ModelFile, Ranges | undefined>> {
  const ranges = new Map<ModelFile, Ranges | undefined>();
  for (const file of new OnnxFiles(files).graphs)
    ranges.set(file, byFingerprint[fingerprintOf((await readOnnx(file.source)).graph ?? {})]);
  return ranges;
}
