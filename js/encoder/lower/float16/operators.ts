// Which operators may run in half precision, and what they do to the range of their values.
import type { Node } from '../../../formats/onnx/graph.js';
import { isStandard, RUNTIME_DOMAIN } from '../../../formats/onnx/graph.js';

/** The places that share the operator's float type. Absent for all. */
export interface Places {
  inputs?: number[];
  outputs?: number[];
}

const FIRST = { inputs: [0] };

const IN_HALF: [RegExp, Places][] = [
  [/^(Add|Sub|Mul|Div|Sum|Max|Min|Mean|Neg|Abs|Clip|Concat|Identity|Einsum)$/, {}],
  [/^((Fused)?MatMul|Gemm|Conv|ConvTranspose|AveragePool|Global(Average|Max)Pool)$/, {}],
  [/^((P|Leaky)?Relu|Elu|(Hard)?Sigmoid|HardSwish|Tanh|Erf|(Bias|Fast|Quick)?Gelu)$/, {}],
  [/^((Log)?Softmax|(Batch|Instance|Group|RMS)Normalization)$/, {}],
  [/^(Skip)?(Simplified)?LayerNormalization$/, { outputs: [0, 3] }],
  [/^(Reshape|Flatten|(Uns|S)queeze|Transpose|Slice|Split|Gather(Elements|ND)?)$/, FIRST],
  [/^(Expand|Tile|Resize|DepthToSpace|Reduce(Mean|Max|Min))$/, FIRST],
  [/^MaxPool$/, { outputs: [0] }],
  [/^(Shape|Size)$/, { outputs: [] }],
  [/^Where$/, { inputs: [1, 2] }],
  [/^Pad$/, { inputs: [0, 2] }],
  [/^RotaryEmbedding$/, { inputs: [0, 1, 2] }],
];

const OF_THE_RUNTIME: [RegExp, Places][] = [
  [/^MatMulNBits$/, { inputs: [0, 2, 5] }],
  [/^GatherBlockQuantized$/, { inputs: [2] }],
  [/^RotaryEmbedding$/, { inputs: [0, 2, 3] }],
  [/^Attention$/, { inputs: [0, 1, 2, 4, 5] }],
  [/^MultiHeadAttention$/, { inputs: [0, 1, 2, 3, 5, 6, 7] }],
  [/^GroupQueryAttention$/, { inputs: [0, 1, 2, 3, 4, 7, 8, 10, 11] }],
  ...IN_HALF,
];

/** Undefined for an operator that keeps float32. */
export function placesOf({ op = '', domain }: Node): Places | undefined {
  const known = isStandard(domain) ? IN_HALF : domain === RUNTIME_DOMAIN ? OF_THE_RUNTIME : [];
  return known.find(([ops]) => ops.test(op))?.[1];
}

/** Its result may overflow, or may count past 2,048, where halves skip integers. */
export const widens = ({ op = '', inputs = [] }: Node) =>
  /^(Pow|Exp|Reciprocal|CumSum|Range|Reduce(Sum|SumSquare|Prod|L1))$/.test(op) ||
  (op === 'Mul' && inputs[0] === inputs[1]);

/** Its first result is of an ordinary size, whatever went in. */
export const narrows = ({ op = '' }: Node) =>
  /^(Softmax|Sigmoid|Tanh|Erf|Sin|Cos|Sqrt|Log|Shape|Size|\w*Normalization|\w*Attention)$/.test(op);

/** With a stored second input, it is a layer. */
export const multiplies = ({ op = '' }: Node) =>
  /^((Fused)?MatMul|MatMulNBits|Gemm|Conv|ConvTranspose)$/.test(op);
