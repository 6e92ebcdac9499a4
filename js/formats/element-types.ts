import type { Element } from '../engine/elements.js';
import { GGML_TYPES } from './ggml-types.js';

export interface ElementType {
  /** How the encoder treats it. */
  element: Element;
  /** The size of what `element` stands for. */
  width: number;
  /** Bits to a value. */
  bits: number;
  fields?: number[];
}

const scalar = (element: Element, width: number, bits = 8 * width): ElementType => ({
  element,
  width,
  bits,
});

const TYPES = new Map<string, ElementType>([
  ['float16', scalar('float16', 2)],
  ['bfloat16', scalar('bfloat16', 2)],
  ['float32', scalar('float32', 4)],
  ['float64', scalar('int64', 8)],
  ['complex64', scalar('float32', 4, 64)],
  ['complex128', scalar('int64', 8, 128)],
  ['bool', scalar('int8', 1)],
  ...([8, 16, 32, 64] as const).flatMap((bits) =>
    ['int', 'uint'].map((kind) => [`${kind}${bits}`, scalar(`int${bits}`, bits / 8)] as const),
  ),
]);

for (const [dtype, values, fields] of Object.values(GGML_TYPES)) {
  if (!values || !fields) continue;
  const width = fields.reduce((total, size) => total + size);
  TYPES.set(dtype, { element: 'record', width, bits: (8 * width) / values, fields });
}

/** Undefined for a type with no fixed size, or one that we have not heard of. */
export function elementTypeOf(dtype: string): ElementType | undefined {
  if (dtype === 'uint8') return scalar('uint8', 1);
  const bits = /^(?:float|u?int)([2468])(_|$)/.exec(dtype)?.[1];
  return bits ? scalar('int8', 1, Number(bits)) : TYPES.get(dtype);
}

export function byteLengthOf(dtype: string, count: number): number | undefined {
  const type = elementTypeOf(dtype);
  return type && Math.ceil((count * type.bits) / 8);
}
