// An ONNX model that computes in half precision, as GPUs do.

import { peakOf } from '../../../engine/values.js';
import { FLOAT } from '../../../formats/onnx/build.js';
import type { OnnxModel, OnnxTensor } from '../../../formats/onnx/graph.js';
import { edited } from '../../../formats/onnx/message.js';
import { storedIn } from '../../../formats/onnx/walk.js';
import { memorySource } from '../../../io/reader.js';
import { storedSourceOf } from '../../../model/read-tensor.js';
import { FREE } from '../../analyse/constraints.js';
import { isFloatInOnnx, needOnnx } from '../common.js';
import { layoutOf } from '../int4/blocks.js';
import { int4 } from '../int4/target.js';
import { Names } from '../names.js';
import type { Finishing, Target } from '../target.js';
import { floatValuesIn } from './floats.js';
import { halveGraph } from './halve-graph.js';
import { valuesOfPositions } from './positions.js';
import type { Stored } from './stored.js';
import { storedFor } from './stored.js';

/** The measured ranges, and a bound for each value that lowering has put between two of them. */
function peaksOf({ ranges, replaced }: Finishing): Map<string, number> {
  const peaks = new Map(
    Object.entries(ranges).filter(
      (entry): entry is [string, number] => typeof entry[1] === 'number',
    ),
  );
  for (const { node, weight, values } of replaced) {
    const [[input = ''] = [], [output = ''] = []] = [node.inputs, node.outputs];
    const gain = Math.max(1, peakOf(weight.scales.columnScales));
    // No sample has shown Attention's projection, or the two terms of a product with 8-bit codes.
    const isBounded = node.op !== 'Attention' && layoutOf(weight).hasNibbles;
    const ofInput = node.op === 'Gather' ? 0 : isBounded ? peaks.get(input) : undefined;
    const bound = Math.max(gain * (ofInput ?? Infinity), peaks.get(output) ?? Infinity);
    for (const value of values) peaks.set(value, Math.max(bound, peaks.get(value) ?? 0));
  }
  return peaks;
}

async function halve(model: OnnxModel, finishing: Finishing): Promise<OnnxModel> {
  const { originOf, kept } = finishing;
  const { graph = {} } = model;
  const stored = new Map<OnnxTensor, Stored>();
  for (const tensor of storedIn(graph)) {
    if (tensor.dataType !== FLOAT) continue;
    const [origin, { rawData }] = [originOf(tensor), tensor];
    const floats =
      rawData instanceof Uint8Array ? memorySource(rawData) : origin && storedSourceOf(origin);
    if (floats) stored.set(tensor, await storedFor(tensor, floats, kept.has(origin)));
  }
  const names = new Names(graph, 'float16');
  return edited(model, {
    graph: halveGraph(graph, {
      stored,
      peaks: peaksOf(finishing),
      precise: valuesOfPositions(graph, floatValuesIn(graph)),
      newName: () => names.next(),
    }),
  });
}

const inHalf: Partial<Target> = { finish: halve, needsRanges: true };

export const float16: Target = {
  ...inHalf,
  admit: (files) => needOnnx('float16', files),
  constraints: (family) => (family.some(isFloatInOnnx) ? { mayStayExact: false } : FREE),
};

export const int4Float16: Target = { ...int4, ...inHalf };
