// What the targets that rewrite an ONNX graph have in common.

import { unsupported } from '../../base/errors.js';
import { FLOAT } from '../../formats/onnx/build.js';
import { AS_INPUT } from '../../formats/onnx/format.js';
import { describeModel } from '../../model/describe.js';
import type { ModelFile } from '../../model/model-file.js';
import type { ModelTensor } from '../../model/tensors.js';
import { asFloat } from '../analyse/constraints.js';
import { isFloat } from '../analyse/reasons.js';
import type { NodeList } from './node-list.js';

export const isFloatInOnnx = ({ entry, regions }: ModelTensor) =>
  isFloat(entry) && regions[0].file.format === 'onnx';

/** Whether it is only the default of one of the graph's inputs. */
export const isOverridable = ({ entry }: ModelTensor) => entry.uses?.includes(AS_INPUT) ?? false;

export const OVERRIDABLE = asFloat('it is the default of an input, which must still take floats');

export function needOnnx(name: string, files: readonly ModelFile[]): void {
  if (files.some(({ format }) => format === 'onnx')) return;
  throw unsupported(
    `as ${name} rewrites an ONNX graph, and this model is ${describeModel([...files]).format}: export it to ONNX, or leave the option out to get its own format back`,
  );
}

export const castTo = (list: NodeList, floats: string, dataType: number) =>
  dataType === FLOAT ? floats : list.add('Cast', [floats], { to: dataType });
