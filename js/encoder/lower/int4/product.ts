// Multiplies by codes in blocks. Only MatMulNBits with 4 bits is used, as every back end has that.
import { FLOAT } from '../../../formats/onnx/build.js';
import { castTo } from '../common.js';
import { productWith } from '../layers.js';
import type { Operator, PackedWeight, Site } from '../target.js';
import { blockScalesOf, layoutOf } from './blocks.js';

// It lets the CPU round each block of inputs to 8 bits, which is several times as fast as floats.
const ROUNDS_INPUTS = 4;
const BLOCK_OF_HALF_BYTES = 32;

/** All of a weight's rows, or those of one matrix of a stack. */
interface Rows {
  codes: string;
  /** [rows, blocks] */
  scales: string;
  count: number;
}

function product({ list, graph }: Site, inputs: string[], attributes: Record<string, number>) {
  return list.add(graph.runtimeOperator('MatMulNBits'), inputs, { bits: 4, ...attributes });
}

/** Times the inputs' scales, and with zeros where the codes are padded. */
function scaledInputs({ list, graph }: Site, x: string, weight: PackedWeight): string {
  const { inputs, padded } = layoutOf(weight);
  const isScaled = weight.scales.columnScales.some((scale) => scale !== 1);
  const scaled = isScaled ? list.add('Mul', [x, graph.inputScales(weight, 'columnScales')]) : x;
  if (padded === inputs) return scaled;
  const filler = list.add('Gather', [scaled, graph.indices(padded - inputs, () => 0)], {
    axis: -1,
  });
  return list.add('Concat', [scaled, list.add('Mul', [filler, graph.scalar(0)])], { axis: -1 });
}

/**
 * A byte is 16 × its high half + its low half. So its halves are two 4-bit weights, which get the
 * input and a sixteenth of it. Each counts from 8, and the byte so from 136 in place of 128: the
 * sums of the blocks' inputs make up for that. Rounded inputs would cost too much precision here.
 */
function productOfBytes(site: Site, x: string, weight: PackedWeight, rows: Rows): string {
  const { list, graph } = site;
  const { prologue } = graph;
  const { blocks, block, padded } = layoutOf(weight);
  const twice = list.add('Gather', [x, graph.indices(2 * padded, (i) => i >> 1)], { axis: -1 });
  const shares = Float32Array.from({ length: 2 * padded }, (_, i) => (i % 2 ? 1 : 1 / 16));
  const halvesPerBlock = (2 * block) / BLOCK_OF_HALF_BYTES;
  const ofBlocks = graph.indices(blocks * halvesPerBlock, (i) => Math.floor(i / halvesPerBlock));
  const scales = prologue.add('Gather', [rows.scales, ofBlocks], { axis: 1 });
  const shape = graph.integers([rows.count, blocks * halvesPerBlock, BLOCK_OF_HALF_BYTES / 2]);
  const ofHalves = product(
    site,
    [
      list.add('Mul', [twice, graph.constant([2 * padded], shares)]),
      prologue.add('Reshape', [rows.codes, shape]),
      prologue.add('Mul', [scales, graph.scalar(16)]),
    ],
    { block_size: BLOCK_OF_HALF_BYTES, K: 2 * padded, N: rows.count },
  );
  const byBlock = list.add('Gather', [x, graph.indices([blocks, block], (i) => i)], { axis: -1 });
  const ones = graph.constant([block, 1], new Float32Array(block).fill(1 / block));
  const means = list.add(
    'Gather',
    [list.add('MatMul', [byBlock, ones]), graph.indices([], () => 0)],
    { axis: -1 },
  );
  const offsets = prologue.add('Mul', [
    prologue.add('Transpose', [rows.scales]),
    graph.scalar(8 * block),
  ]);
  return list.add('Add', [ofHalves, list.add('MatMul', [means, offsets])]);
}

function productWithRows(site: Site, x: string, weight: PackedWeight, rows: Rows): string {
  const { block, padded, hasNibbles } = layoutOf(weight);
  const scaled = scaledInputs(site, x, weight);
  if (!hasNibbles) return productOfBytes(site, scaled, weight, rows);
  return product(site, [scaled, rows.codes, rows.scales], {
    block_size: block,
    K: padded,
    N: rows.count,
    accuracy_level: ROUNDS_INPUTS,
  });
}

export const blockProduct = productWith(
  (site, x, { weight }) => {
    const { list, graph } = site;
    const { outputs, inputs } = layoutOf(weight);
    const all = { codes: weight.codes.name, scales: blockScalesOf(graph, weight), count: outputs };
    const y = productWithRows(site, x, weight, all);
    if (!weight.scales.offsets) return y;
    const offsets = graph.scales(weight, 'offsets', [inputs, 1]);
    return list.add('Add', [y, list.add('MatMul', [x, offsets])]);
  },
  ({ isTransposed }) => isTransposed,
);

/** A MatMul with a stack of matrices becomes one product for each. */
export const stackedProduct: Operator = {
  match: ({ node, viewAt }) =>
    node.op === 'MatMul' && viewAt(1)?.weight.stack ? viewAt(1) : undefined,

  lower(site, { weight, dataType }) {
    const { list, graph, valueAt } = site;
    const { outputs, inputs } = layoutOf(weight);
    const { stack = 1 } = weight;
    const count = outputs / stack;
    const x = dataType === FLOAT ? valueAt(0) : list.add('Cast', [valueAt(0)], { to: FLOAT });
    const broadcast = list.add('Expand', [x, graph.integers([stack, 1, 1])]);
    const products = Array.from({ length: stack }, (_, matrix) => {
      const own = graph.indices(count, (row) => matrix * count + row);
      const [codes, scales] = [weight.codes.name, blockScalesOf(graph, weight)].map((all) =>
        graph.prologue.add('Gather', [all, own]),
      );
      const its = list.add('Gather', [broadcast, graph.integers([matrix])], { axis: -3 });
      return productWithRows(site, its, weight, { codes, scales, count });
    });
    // A stack of one matrix, and a vector as the input, have their own rules for the result's shape.
    const narrow = graph.constant([stack, inputs, 1], new Float32Array(stack * inputs));
    const like = list.add('Expand', [list.add('MatMul', [x, narrow]), graph.integers([count])]);
    const joined = list.add('Concat', products, { axis: -3 });
    return castTo(list, graph.reshape(list, joined, list.add('Shape', [like])), dataType);
  },
};
