// The nodes that turn int8 codes back into floats.

import { FLOAT } from '../../../formats/onnx/build.js';
import { dtypeOf } from '../../../formats/onnx/tensor.js';
import { sizeOfShape } from '../../../tensor/shape.js';
import type { Scales } from '../../pieces/scales.js';
import { UNSIGNED_ZERO } from '../../pieces/scales.js';
import type { GraphBuilder } from '../graph-builder.js';
import type { NodeList } from '../node-list.js';
import type { Operator, PackedWeight, Site, WeightView } from '../target.js';

export const isUnsigned = ({ codes }: PackedWeight) => dtypeOf(codes) === 'uint8';

export const codesOf = (graph: GraphBuilder, { codes }: PackedWeight, isTransposed: boolean) =>
  isTransposed ? graph.prologue.add('Transpose', [codes.name]) : codes.name;

export const castTo = (list: NodeList, floats: string, dataType: number) =>
  dataType === FLOAT ? floats : list.add('Cast', [floats], { to: dataType });

/** `codes` are some of the weight's, and each of the others is a value of a shape that suits them. */
export function scaledCodes(
  { graph, list }: Pick<Site, 'graph' | 'list'>,
  weight: PackedWeight,
  codes: string,
  scalesOf: (kind: keyof Scales) => string,
): string {
  const cast = list.add('Cast', [codes], { to: FLOAT });
  const signed = isUnsigned(weight) ? list.add('Sub', [cast, graph.scalar(UNSIGNED_ZERO)]) : cast;
  const scaled = list.add('Mul', [
    list.add('Mul', [signed, scalesOf('rowScales')]),
    scalesOf('columnScales'),
  ]);
  return weight.scales.offsets ? list.add('Add', [scaled, scalesOf('offsets')]) : scaled;
}

/** The shapes in which the scales meet the whole weight. */
function shapesOfScales({ codes: { dims }, scales: { rowScales, columnScales } }: PackedWeight) {
  const rowLength = sizeOfShape(dims) / rowScales.length;
  const rowAxes = dims.findIndex((_, i) => sizeOfShape(dims.slice(i)) === rowLength);
  const isStack = columnScales.length > rowLength;
  return {
    ofRows: dims.map((size, i) => (i < rowAxes ? size : 1)),
    ofColumns: isStack ? dims.with(-2, 1) : dims.slice(rowAxes),
  };
}

/** The runtime keeps it as floats, which is faster than ConvInteger or dequantizing in each run. */
export function restoreWhole(
  graph: GraphBuilder,
  { weight, isTransposed, dataType }: WeightView,
): string {
  const list = graph.prologue;
  // Each node is a copy of the weight while the runtime loads, so the scales come in its shape.
  const { ofRows, ofColumns } = shapesOfScales(weight);
  const whole = scaledCodes({ graph, list }, weight, weight.codes.name, (kind) =>
    graph.scales(weight, kind, kind === 'rowScales' ? ofRows : ofColumns),
  );
  return castTo(list, isTransposed ? list.add('Transpose', [whole]) : whole, dataType);
}

/** The codes have the weight's shape. */
export const shapeOperator: Operator = {
  match: ({ node, viewAt }) => (/^(Shape|Size)$/.test(node.op ?? '') ? viewAt(0) : undefined),
  lower({ node, list, graph }, { weight, isTransposed }) {
    const bounds = (node.attributes ?? []).map(({ name, integer = 0 }) => [name, integer]);
    return list.add(
      String(node.op),
      [codesOf(graph, weight, isTransposed)],
      Object.fromEntries(bounds),
    );
  },
};
