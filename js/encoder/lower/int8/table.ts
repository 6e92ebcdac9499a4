// Looks rows up in an int8 table. Only those that are asked for become floats.
import { tableWith } from '../layers.js';
import type { Site, WeightView } from '../target.js';
import { castCodes, codesOf, scaledCodes } from './codes.js';

const columnsAsRows = ({ list, graph }: Site, codes: string, indices: string, width: number) =>
  graph.lookUp(list, indices, width, (flat) =>
    list.add('Transpose', [list.add('Gather', [codes, flat], { axis: 1 })]),
  );

function rowsAt(site: Site, { weight, isTransposed }: WeightView, indices: string): string {
  const { list, graph } = site;
  const [words, width] = isTransposed ? weight.codes.dims.toReversed() : weight.codes.dims;
  // A table that also scores the words is needed transposed, and must be in memory only once.
  const rows =
    weight.isMultiplied || isTransposed
      ? columnsAsRows(site, codesOf(graph, weight, !isTransposed), indices, width)
      : list.add('Gather', [weight.codes.name, indices]);
  return scaledCodes(site, weight, castCodes(site, weight, rows), (kind) => {
    const isByWord = (kind === 'rowScales') !== isTransposed;
    return isByWord
      ? list.add('Gather', [graph.scales(weight, kind, [words, 1]), indices])
      : graph.scales(weight, kind);
  });
}

export const tableOperator = tableWith(rowsAt);
