// Which operators may run in half precision, and what they do to the range of their values.
import type { Node } from '../../../formats/onnx/graph.js';
import { isStandard, RUNTIME_DOMAIN } from '../../../formats/onnx/graph.js';

/** The places that share the operator's float type. Absent for all. */
export interface Places {
  inputs?: number[];
  outputs?: number[];
}

const FIRST = { inputs: [0] };

// Samples show only the values between nodes. So an operator that makes far larger ones within keeps
// float32: fused attention with its scores, and a mean with its sum.
const IN_HALF: [RegExp, Places][] = [
  [/^(Add|Sub|Mul|Div|Sum|Max|Min|Neg|Abs|Clip|Concat|Identity|Einsum)$/, {}],
  [/^((Fused)?MatMul|Gemm|Conv|ConvTranspose|GlobalMaxPool)$/, {}],
  [/^((P|Leaky)?Relu|Elu|(Hard)?Sigmoid|HardSwish|Tanh|Erf|(Bias|Fast|Quick)?Gelu)$/, {}],
  [/^((Log)?Softmax|(Batch|Instance|Group|RMS)Normalization)$/, {}],
  [/^(Skip)?(Simplified)?LayerNormalization$/, { outputs: [0, 3] }],
  [/^(Reshape|Flatten|(Uns|S)queeze|Transpose|Slice|Split|Gather(Elements|ND)?)$/, FIRST],
  [/^(Expand|Tile|Resize|DepthToSpace|Reduce(Max|Min))$/, FIRST],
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
  ...IN_HALF,
];

/** Undefined for an operator that keeps float32. */
export function placesOf({ op = '', domain }: Node): Places | undefined {
  const known = isStandard(domain) ? IN_HALF : domain === RUNTIME_DOMAIN ? OF_THE_RUNTIME : [];
  return known.find(([ops]) => ops.test(op))?.[1];
}

export const isAmong = (places: number[] | undefined, place: number) =>
  places?.includes(place) ?? true;

/** The values of a node that share its float type, if it may run in half precision. */
export function floatsAround(node: Node): { inputs: string[]; outputs: string[] } | undefined {
  const places = placesOf(node);
  const among = (names: string[] = [], wanted?: number[]) =>
    names.filter((name, i) => name && isAmong(wanted, i));
  return (
    places && {
      inputs: among(node.inputs, places.inputs),
      outputs: among(node.outputs, places.outputs),
    }
  );
}

/** It adds up the squares of its input. */
export const isNorm = ({ op = '' }: Node) => /^(?!Batch)\w*Normalization$/.test(op);
