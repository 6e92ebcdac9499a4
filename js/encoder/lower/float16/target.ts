// An ONNX model that computes in half precision, as GPUs do.

import { FLOAT } from '../../../formats/onnx/build.js';
import type { OnnxModel, OnnxTensor } from '../../../formats/onnx/graph.js';
import { edited } from '../../../formats/onnx/message.js';
import { storedIn } from '../../../formats/onnx/walk.js';
import { memorySource } from '../../../io/reader.js';
import { storedSourceOf } from '../../../model/read-tensor.js';
import { FREE } from '../../analyse/constraints.js';
import { isFloatInOnnx, needOnnx } from '../common.js';
import { int4 } from '../int4/target.js';
import { Names } from '../names.js';
import type { Finishing, Target } from '../target.js';
import { halveGraph } from './halve-graph.js';
import type { Stored } from './stored.js';
import { LARGEST_IN_HALF, storedFor } from './stored.js';

async function halve(model: OnnxModel, { originOf, kept, peaks }: Finishing): Promise<OnnxModel> {
  const { graph = {} } = model;
  const stored = new Map<OnnxTensor, Stored>();
  const overflowing = new Set<OnnxTensor>();
  for (const tensor of storedIn(graph)) {
    const origin = originOf(tensor);
    if (origin && (peaks.get(origin) ?? 0) > LARGEST_IN_HALF) overflowing.add(tensor);
    if (tensor.dataType !== FLOAT) continue;
    const { rawData } = tensor;
    const floats =
      rawData instanceof Uint8Array ? memorySource(rawData) : origin && storedSourceOf(origin);
    if (floats) stored.set(tensor, await storedFor(tensor, floats, kept.has(origin)));
  }
  const names = new Names(graph, 'float16');
  return edited(model, {
    graph: halveGraph(graph, { stored, overflowing, newName: () => names.next() }),
  });
}

const inHalf: Partial<Target> = {
  finish: halve,
  warningFor: ({ peaks }) =>
    peaks.size > 0
      ? undefined
      : {
          code: 'RANGE_UNKNOWN',
          message:
            "only samples can show whether a layer's result overflows half precision, and a CPU hides it: calibrate, or try the model on a GPU",
        },
};

export const float16: Target = {
  ...inHalf,
  admit: (files) => needOnnx('float16', files),
  constraints: (family) => (family.some(isFloatInOnnx) ? { mayStayExact: false } : FREE),
};

export const int4Float16: Target = { ...int4, ...inHalf };
