// Turns rows of codes in blocks into floats. Standard operators do it, as onnxruntime's
// GatherBlockQuantized takes these codes only from version 1.23 on.
import { FLOAT } from '../../../formats/onnx/build.js';
import { UNSIGNED_ZERO } from '../../../model/scales.js';
import { castTo } from '../common.js';
import type { GraphBuilder } from '../graph-builder.js';
import { tableWith } from '../layers.js';
import type { PackedWeight, Site, WeightView } from '../target.js';
import { blockScalesOf, layoutOf } from './blocks.js';

type Place = Pick<Site, 'list' | 'graph'>;

/** From [rows, blocks, bytes] to [rows, blocks, codes], with their signs. */
function unpacked({ list, graph }: Place, weight: PackedWeight, bytes: string): string {
  const { block, hasNibbles } = layoutOf(weight);
  const values = list.add('Cast', [bytes], { to: FLOAT });
  if (!hasNibbles) return list.add('Sub', [values, graph.scalar(UNSIGNED_ZERO)]);
  const high = list.add('Floor', [list.add('Mul', [values, graph.scalar(1 / 16)])]);
  const low = list.add('Sub', [values, list.add('Mul', [high, graph.scalar(16)])]);
  const halves = list.add('Concat', [low, high], { axis: 2 });
  const interleaved = graph.indices(block, (i) => (i >> 1) + (i % 2) * (block / 2));
  return list.add('Sub', [list.add('Gather', [halves, interleaved], { axis: 2 }), graph.scalar(8)]);
}

/** The matrix of the rows at a vector of `indices`. It reads a product's very codes, so a tied table is there once. */
function rowsAt(place: Place, weight: PackedWeight, indices: string): string {
  const { list, graph } = place;
  const { outputs, inputs, blocks, padded } = layoutOf(weight);
  blockScalesOf(graph, weight);
  const inBlocks = list.add('Mul', [
    unpacked(place, weight, list.add('Gather', [weight.codes.name, indices])),
    list.add('Gather', [graph.scales(weight, 'rowScales', [outputs, blocks, 1]), indices]),
  ]);
  const whole = list.add('Reshape', [inBlocks, graph.integers([0, padded])]);
  const cut =
    padded === inputs
      ? whole
      : list.add('Gather', [whole, graph.indices(inputs, (i) => i)], { axis: 1 });
  const rows = list.add('Mul', [cut, graph.scales(weight, 'columnScales')]);
  return weight.scales.offsets ? list.add('Add', [rows, graph.scales(weight, 'offsets')]) : rows;
}

export const blockTable = tableWith(
  (site, { weight }, indices) =>
    site.graph.lookUp(site.list, indices, weight.shape[1], (flat) => rowsAt(site, weight, flat)),
  ({ isTransposed }) => !isTransposed,
);

export function restoreBlocks(
  graph: GraphBuilder,
  { weight, isTransposed, dataType }: WeightView,
): string {
  const list = graph.prologue;
  const whole = rowsAt(
    { graph, list },
    weight,
    graph.indices(weight.shape[0], (row) => row),
  );
  return castTo(list, isTransposed ? list.add('Transpose', [whole]) : whole, dataType);
}
