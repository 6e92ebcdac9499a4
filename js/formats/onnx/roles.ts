// What ONNX's operators do with their inputs. All that is known of a graph's weights comes from here.
import type { PassingRole, Role, WeightRole } from '../use-graph.js';
import { attributeOf, isStandard, type Node, RUNTIME_DOMAIN } from './graph.js';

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

export type LayerKind = 'product' | 'convolution' | 'table';

/** The place of the weight, its ranks, and that of the other input. */
type Layers = [RegExp, { kind: LayerKind; weight: number; ranks: number[]; input: number }][];

/** The plain layers, whose inputs can be gathered. */
const LAYERS: Layers = [
  [/^(MatMul(Integer)?|Gemm)$/, { kind: 'product', weight: 1, ranks: [2], input: 0 }],
  [/^Conv(Integer)?$/, { kind: 'convolution', weight: 1, ranks: [3, 4], input: 0 }],
  [/^Gather$/, { kind: 'table', weight: 0, ranks: [2], input: 1 }],
];

/** onnxruntime's fused operators that start with one. */
const FUSED_LAYERS: Layers = [
  [/^(FusedMatMul|Attention)$/, { kind: 'product', weight: 1, ranks: [2], input: 0 }],
  [/^EmbedLayerNormalization$/, { kind: 'table', weight: 2, ranks: [2], input: 0 }],
];

const NOT_PLAIN = ['axis', 'transA', 'transBatchA', 'transBatchB'];

/** The place of each norm's gain. */
const GAINS: [RegExp, number][] = [
  [/^((Simplified)?Layer|RMS)Normalization$/, 1],
  [/^Skip(Simplified)?LayerNormalization$/, 2],
];

// These show the same values, in whole.
const SHOWS = /^(Identity|Cast|DequantizeLinear|Transpose)$/;
const KEEPS_AXES = /^(Identity|Cast|CastLike|Slice|Split|DequantizeLinear)$/;
const MOVES_AXES = /^(Transpose|Reshape|Flatten|Squeeze|Unsqueeze)$/;
// Weight normalisation is made of these: a weight, over its norm, times a gain.
const MEASURES = /^Reduce(L1|L2|Sum|SumSquare|Mean)$/;
const SCALES = /^(Mul|Div|Pow|LpNormalization)$/;
const ADJUSTS_NORM = /^(Sqrt|Reciprocal|Clip|Expand)$/;

const flagOf = (node: Node, name: string) => Boolean(attributeOf(node, name)?.integer);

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
  if (axis === undefined) return undefined;
  return { axis: flagOf(node, 'transB') ? 0 : axis, result: outputs[0] };
}

/** How a node shows its first input, if it does nothing else. */
export function showingOf(node: Node): PassingRole['axes'] {
  const role = SHOWS.test(node.op ?? '') ? roleOf(node, 0, [], false) : undefined;
  return role && 'outputs' in role ? role.axes : undefined;
}

export function plainLayerOf(node: Node) {
  const { op = '', domain } = node;
  const known = isStandard(domain) ? LAYERS : domain === RUNTIME_DOMAIN ? FUSED_LAYERS : [];
  const layer = known.find(([ops]) => ops.test(op))?.[1];
  if (!layer || NOT_PLAIN.some((name) => flagOf(node, name))) return undefined;
  return { ...layer, axis: (roleOf(node, layer.weight, [], false) as WeightRole).axis };
}

/** The vector that the node's result was last multiplied by, given that of other values. A norm may be written out in steps. */
export function gainOf(
  { op = '', inputs = [] }: Node,
  isVector: (value: string) => boolean,
  known: (value: string) => string | undefined,
): string | undefined {
  const place = GAINS.find(([ops]) => ops.test(op))?.[1];
  if (place !== undefined) return inputs[place];
  if (op === 'Mul') return inputs.find(isVector);
  if (op === 'Add' && inputs.some(isVector)) return known(inputs[0]) ?? known(inputs[1]);
  return /^(Identity|Cast|Reshape|Flatten)$/.test(op) ? known(inputs[0]) : undefined;
}

/** By the label of a use. Such a norm gives each channel the same size. */
export const evensChannelsOut = (label: string) => /^(Batch|Instance)Normalization:0$/.test(label);
