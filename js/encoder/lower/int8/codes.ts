// The nodes that turn int8 codes back into floats.

import { MIB } from '../../../base/bytes.js';
import { FLOAT } from '../../../formats/onnx/build.js';
import { dtypeOf } from '../../../formats/onnx/tensor.js';
import type { Scales } from '../../../model/scales.js';
import { UNSIGNED_ZERO } from '../../../model/scales.js';
import { sizeOfShape } from '../../../tensor/shape.js';
import { castTo } from '../common.js';
import type { GraphBuilder } from '../graph-builder.js';
import type { Operator, PackedWeight, Site, WeightView } from '../target.js';

const OPSET_WITH_DEQUANTIZING = 10;
// Of a model's codes. So small a model takes little memory as floats, and its runs are too short to make them.
const MOST_KEPT_AS_FLOATS = MIB;

export const isUnsigned = ({ codes }: PackedWeight) => dtypeOf(codes) === 'uint8';

export const codesOf = (graph: GraphBuilder, { codes }: PackedWeight, isTransposed: boolean) =>
  isTransposed ? graph.prologue.add('Transpose', [codes.name]) : codes.name;

type Place = Pick<Site, 'graph' | 'list'>;

/** `codes` are some of the weight's. */
export function castCodes({ graph, list }: Place, weight: PackedWeight, codes: string): string {
  const cast = list.add('Cast', [codes], { to: FLOAT });
  return isUnsigned(weight) ? list.add('Sub', [cast, graph.scalar(UNSIGNED_ZERO)]) : cast;
}

/** The same, by the one operator that a runtime does not work out ahead and keep. */
function dequantizedCodes({ graph, list }: Place, weight: PackedWeight, codes: string): string {
  const zero = isUnsigned(weight) ? [graph.constant([], Uint8Array.of(UNSIGNED_ZERO))] : [];
  return list.add('DequantizeLinear', [codes, graph.scalar(1), ...zero]);
}

/** `signed` are codes as floats, and each of the others is a value of a shape that suits them. */
export function scaledCodes(
  { list }: Place,
  weight: PackedWeight,
  signed: string,
  scalesOf: (kind: keyof Scales) => string,
): string {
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

/** Floats are faster than ConvInteger, even where they are made anew in each run. */
export function restoreWhole(
  graph: GraphBuilder,
  { weight, isTransposed, dataType }: WeightView,
): string {
  const list = graph.prologue;
  const staysSmall =
    graph.opset >= OPSET_WITH_DEQUANTIZING && graph.codeBytes > MOST_KEPT_AS_FLOATS;
  const signed = (staysSmall ? dequantizedCodes : castCodes)(
    { graph, list },
    weight,
    weight.codes.name,
  );
  // Each node is a copy of the weight, so the scales come in its shape.
  const { ofRows, ofColumns } = shapesOfScales(weight);
  const whole = scaledCodes({ graph, list }, weight, signed, (kind) =>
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
