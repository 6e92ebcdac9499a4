// onnxruntime's operators for codes in blocks. They have the shape [outputs, blocks, bytes of a
// block], and count from the middle of their range, which is the operators' default.
import { castTo } from '../common.js';
import type { GraphBuilder } from '../graph-builder.js';
import type { Factor } from '../layers.js';
import { productWith, tableWith } from '../layers.js';
import type { PackedWeight, Site, WeightView } from '../target.js';

// It lets the CPU round each block of inputs to 8 bits, which is several times as fast as floats.
const ROUNDS_INPUTS = 4;

function layoutOf({ shape: [outputs, inputs], codes: { dims } }: PackedWeight) {
  const [, blocks, bytes] = dims;
  const block = inputs / blocks;
  return { outputs, inputs, blocks, attributes: { bits: (8 * bytes) / block, block_size: block } };
}

/** An update knows codes in blocks by this shape of their scales, so it is asked for first. */
const blockScalesOf = (graph: GraphBuilder, weight: PackedWeight) =>
  graph.scales(weight, 'rowScales', weight.codes.dims.slice(0, 2));

const hasInputScales = ({ scales }: PackedWeight) =>
  scales.columnScales.some((scale) => scale !== 1);

function multiply({ list, graph }: Site, x: string, { weight }: Factor): string {
  const { outputs, inputs, attributes } = layoutOf(weight);
  const scaled = hasInputScales(weight)
    ? list.add('Mul', [x, graph.inputScales(weight, 'columnScales')])
    : x;
  const y = list.add(
    graph.runtimeOperator('MatMulNBits'),
    [scaled, weight.codes.name, blockScalesOf(graph, weight)],
    {
      ...attributes,
      K: inputs,
      N: outputs,
      accuracy_level: ROUNDS_INPUTS,
    },
  );
  if (!weight.scales.offsets) return y;
  return list.add('Add', [
    y,
    list.add('MatMul', [x, graph.scales(weight, 'offsets', [inputs, 1])]),
  ]);
}

/** It takes the very tensor that a product does, so a tied table is there once. */
function rowsAt(
  { list, graph }: Pick<Site, 'list' | 'graph'>,
  weight: PackedWeight,
  indices: string,
): string {
  const { outputs, inputs, blocks, attributes } = layoutOf(weight);
  blockScalesOf(graph, weight);
  const inBlocks = list.add(
    graph.runtimeOperator('GatherBlockQuantized'),
    [weight.codes.name, indices, graph.scales(weight, 'rowScales', [outputs, blocks, 1])],
    { ...attributes, gather_axis: 0, quantize_axis: 2 },
  );
  const shape = list.add('Concat', [list.add('Shape', [indices]), graph.integers([inputs])], {
    axis: 0,
  });
  const rows = list.add('Mul', [
    list.add('Reshape', [inBlocks, shape]),
    graph.scales(weight, 'columnScales'),
  ]);
  return weight.scales.offsets ? list.add('Add', [rows, graph.scales(weight, 'offsets')]) : rows;
}

export const blockProduct = productWith(multiply, ({ isTransposed }) => isTransposed);

export const blockTable = tableWith(
  (site, { weight }, indices) => rowsAt(site, weight, indices),
  ({ isTransposed }) => !isTransposed,
);

export function restoreBlocks(
  graph: GraphBuilder,
  { weight, isTransposed, dataType }: WeightView,
): string {
  const list = graph.prologue;
  const all = graph.integers(Array.from({ length: weight.shape[0] }, (_, row) => row));
  const whole = rowsAt({ graph, list }, weight, all);
  return castTo(list, isTransposed ? list.add('Transpose', [whole]) : whole, dataType);
}
