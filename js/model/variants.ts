// A Hugging Face folder holds each graph several times. transformers.js picks one by its `dtype`.

const SUFFIXES = {
  fp32: '',
  fp16: '_fp16',
  q8: '_quantized',
  int8: '_int8',
  uint8: '_uint8',
  q4: '_q4',
  q4f16: '_q4f16',
  bnb4: '_bnb4',
  q2: '_q2',
  q2f16: '_q2f16',
  q1: '_q1',
  q1f16: '_q1f16',
};

export type Variant = keyof typeof SUFFIXES;

export const VARIANTS = Object.keys(SUFFIXES) as Variant[];

/** Of a graph, or of its external data. */
const ENDING = /\.onnx(_data(_\d+)?|\.data)?$/;

/** Undefined for what is no ONNX file. */
export function variantOf(path: string): Variant | undefined {
  if (!ENDING.test(path)) return undefined;
  const stem = path.replace(ENDING, '');
  return VARIANTS.findLast((variant) => stem.endsWith(SUFFIXES[variant]));
}

/** The path that an ONNX file has in another variant. */
export function pathAs(path: string, variant: Variant): string {
  const end = path.search(ENDING);
  const stem = path.slice(0, end - SUFFIXES[variantOf(path) ?? 'fp32'].length);
  return stem + SUFFIXES[variant] + path.slice(end);
}
