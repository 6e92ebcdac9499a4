// Multiplies by an int8 matrix. Each token is scaled to its own range, and then rounded to 8 bits.

import { FLOAT } from '../../../formats/onnx/build.js';
import { UNSIGNED_ZERO } from '../../../model/scales.js';
import type { Factor } from '../layers.js';
import { productWith } from '../layers.js';
import type { Site } from '../target.js';
import { codesOf, isUnsigned } from './codes.js';

const OPSET_WITH_DYNAMIC_QUANTIZING = 11;
// Keeps a token of zeros from a division by 0.
const SMALLEST_RANGE = 1e-30;

/** `tokens` lie within ±1. */
function integerProduct(
  { list, graph }: Site,
  tokens: string,
  { weight, isTransposed }: Factor,
): string {
  const codes = codesOf(graph, weight, isTransposed);
  const zero = isUnsigned(weight) ? [graph.constant([], Uint8Array.of(UNSIGNED_ZERO))] : [];
  const outputScales = graph.scales(weight, isTransposed ? 'rowScales' : 'columnScales');
  if (graph.opset < OPSET_WITH_DYNAMIC_QUANTIZING)
    return list.add(graph.runtimeOperator('DynamicQuantizeMatMul'), [
      tokens,
      codes,
      outputScales,
      ...zero,
    ]);
  // onnxruntime fuses these into that same operator, and other runtimes know them too.
  const bytes = list.add('DynamicQuantizeLinear', [tokens], {}, 3);
  const sums = list.add('MatMulInteger', [bytes, codes, `${bytes}/2`, ...zero]);
  return list.add('Mul', [
    list.add('Cast', [sums], { to: FLOAT }),
    list.add('Mul', [`${bytes}/1`, outputScales]),
  ]);
}

function productWithOffsets(
  { list, graph }: Site,
  x: string,
  { weight, isTransposed }: Factor,
): string {
  const [rows, columns] = weight.codes.dims;
  if (isTransposed) return list.add('MatMul', [x, graph.scales(weight, 'offsets', [columns, 1])]);
  const total = list.add('Mul', [graph.reduceLastAxis(list, 'ReduceMean', x), graph.scalar(rows)]);
  return list.add('Mul', [total, graph.scales(weight, 'offsets')]);
}

function floatProduct(site: Site, x: string, factor: Factor): string {
  const { list, graph } = site;
  const { weight, isTransposed } = factor;
  const ofInputs = isTransposed ? 'columnScales' : 'rowScales';
  const isScaled = weight.scales[ofInputs].some((scale) => scale !== 1);
  const scaled = isScaled ? list.add('Mul', [x, graph.inputScales(weight, ofInputs)]) : x;
  const largest = graph.reduceLastAxis(list, 'ReduceMax', list.add('Abs', [scaled]));
  const range = list.add('Add', [largest, graph.scalar(SMALLEST_RANGE)]);
  const y = list.add('Mul', [
    integerProduct(site, list.add('Div', [scaled, range]), factor),
    range,
  ]);
  return weight.scales.offsets ? list.add('Add', [y, productWithOffsets(site, x, factor)]) : y;
}

export const productOperator = productWith(floatProduct);
