// What ONNX's operators do with their inputs.
import type { Role } from '../use-graph.js';
import { attributeOf, type Node } from './graph.js';

/** The axis of the output channels, for each input that is a weight. */
const WEIGHT_AXES: [RegExp, Record<number, number>][] = [
  [/^(Fused|Nhwc)*Conv(Transpose)?$/, { 1: 0 }],
  [/^((Fused|Transpose)?(MatMul|Gemm)|GemmFastGelu)$/, { 0: 0, 1: -1 }],
  [/^(MatMulInteger(ToFloat)?|DynamicQuantizeMatMul|QAttention)$/, { 1: -1 }],
  [/^(QLinearMatMul|QGemm)$/, { 3: -1 }],
  [/^ConvInteger$/, { 1: 0 }],
  [/^QLinearConv$/, { 3: 0 }],
  [/^Einsum$/, { 0: 0, 1: 0 }],
  [/^Gather$/, { 0: 0 }],
  [/^(LSTM|GRU|RNN|AttnLSTM)$/, { 1: 0, 2: 0 }],
  [/^EmbedLayerNormalization$/, { 2: 0, 3: 0, 4: 0 }],
  [/^(Packed|DecoderMaskedSelf)?Attention$/, { 1: -1 }],
  [/^LongformerAttention$/, { 1: -1, 4: -1 }],
  [/^DecoderAttention$/, { 2: -1, 3: -1 }],
  [/^(Sharded)?MoE$/, { 2: -1, 4: -1, 6: -1 }],
];

const KEEPS_AXES = /^(Identity|Cast|CastLike|Slice|Split|DequantizeLinear)$/;
const MOVES_AXES = /^(Transpose|Reshape|Flatten|Squeeze|Unsqueeze)$/;
// Weight normalisation is made of these: a weight, over its norm, times a gain.
const MEASURES = /^Reduce(L1|L2|Sum|SumSquare|Mean)$/;
const SCALES = /^(Mul|Div|Pow|LpNormalization)$/;
const ADJUSTS_NORM = /^(Sqrt|Reciprocal|Clip|Expand)$/;

/** Whether the node's result is a constant made of floats, given which values are. */
export function makesConstant(
  { op = '', inputs = [] }: Node,
  isConstant: (value: string) => boolean,
): boolean {
  if (/^(Mul|Div|Add|Max)$/.test(op)) return inputs.every(isConstant);
  return (
    [KEEPS_AXES, MOVES_AXES, MEASURES, SCALES, ADJUSTS_NORM].some((ops) => ops.test(op)) &&
    isConstant(inputs[0])
  );
}

export function roleOf(node: Node, input: number, outputs: string[], isConstant: boolean): Role {
  const { op = '' } = node;
  if (op === 'Shape' || op === 'Size' || (isConstant && MEASURES.test(op))) return { outputs: [] };
  if (op === 'Concat' || (input === 0 && KEEPS_AXES.test(op))) return { outputs, axes: 'kept' };
  if (isConstant && SCALES.test(op) && (input === 0 || op === 'Mul'))
    return { outputs, axes: 'kept' };
  if (input === 0 && MOVES_AXES.test(op)) {
    const swaps =
      op === 'Transpose' && String(attributeOf(node, 'perm')?.integers ?? [1, 0]) === '1,0';
    return { outputs, axes: swaps ? 'reversed' : undefined };
  }
  const axis = WEIGHT_AXES.find(([ops]) => ops.test(op))?.[1][input];
  return axis === undefined ? undefined : { axis: attributeOf(node, 'transB')?.integer ? 0 : axis };
}
