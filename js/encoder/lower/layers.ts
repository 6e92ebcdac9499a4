// The operators that multiply by a weight or look its rows up, fused ones too. A target brings the
// product or the lookup, and all else that the node did is written here.

import { FLOAT, INT32 } from '../../formats/onnx/build.js';
import { attributeOf } from '../../formats/onnx/graph.js';
import { attention, hasCache, OPSET_WITH_RANGE } from './attention.js';
import { castTo } from './common.js';
import type { Operator, Site, WeightView } from './target.js';

/** `isTransposed` says that the codes have the outputs as their rows. */
export type Factor = Pick<WeightView, 'weight' | 'isTransposed'>;

const factorOf = ({ node }: Site, { weight, isTransposed }: WeightView): Factor => ({
  weight,
  isTransposed: isTransposed !== Boolean(attributeOf(node, 'transB')?.integer),
});

function scaledWithBias({ node, list, graph, valueAt }: Site, product: string, dataType: number) {
  function times(value: string, attribute: string): string {
    const amount = attributeOf(node, attribute)?.float ?? 1;
    if (amount === 1) return value;
    return list.add('Mul', [value, castTo(graph.prologue, graph.scalar(amount), dataType)]);
  }
  const scaled = times(product, 'alpha');
  return node.inputs?.[2] ? list.add('Add', [scaled, times(valueAt(2), 'beta')]) : scaled;
}

/** `multiply` takes float32, and gives it. */
export const productWith = (
  multiply: (site: Site, x: string, factor: Factor) => string,
  suits = (_: Factor) => true,
): Operator => ({
  match(site) {
    const { node, layer, graph } = site;
    const staysWhole =
      node.op === 'Attention' && (hasCache(node) || graph.opset < OPSET_WITH_RANGE);
    const isProduct = layer?.kind === 'product' && !staysWhole;
    const view = isProduct ? site.viewAt(1) : undefined;
    return view && suits(factorOf(site, view)) ? view : undefined;
  },

  lower(site, view) {
    const { node, list, valueAt } = site;
    const { dataType, weight, isTransposed } = view;
    const x = dataType === FLOAT ? valueAt(0) : list.add('Cast', [valueAt(0)], { to: FLOAT });
    const product = castTo(list, multiply(site, x, factorOf(site, view)), dataType);
    return node.op === 'Attention'
      ? attention(site, product, weight.shape[isTransposed ? 0 : 1], dataType)
      : scaledWithBias(site, product, dataType);
  },
});

/** The rows at these indices, in float32. */
type Lookup = (site: Site, view: WeightView, indices: string) => string;

/** The fused node gets a table of just its own words, and their places in it. */
function embedding(site: Site, view: WeightView, rowsAt: Lookup): string[] {
  const { node, list, graph, valueAt } = site;
  const ids = valueAt(0);
  const rows = rowsAt(site, view, list.add('Reshape', [ids, graph.integers([-1])]));
  const width = view.weight.shape[view.isTransposed ? 0 : 1];
  const table = list.add('Reshape', [rows, graph.integers([-1, width])]);
  const [zero, one] = [0, 1].map((value) => graph.constant([], Int32Array.of(value)));
  const count = list.add('Cast', [list.add('Size', [ids])], { to: INT32 });
  const all = list.add('Range', [zero, count, one]);
  const places = graph.reshape(list, all, list.add('Shape', [ids]));
  const replaced = [places, undefined, castTo(list, table, view.dataType)];
  return (node.inputs ?? []).map((_, i) => replaced[i] ?? valueAt(i));
}

export const tableWith = (rowsAt: Lookup, suits = (_: WeightView) => true): Operator => ({
  match({ node, layer, viewAt, graph }) {
    if (layer?.kind !== 'table') return undefined;
    const isFused = node.op !== 'Gather';
    const view = isFused && graph.opset < OPSET_WITH_RANGE ? undefined : viewAt(isFused ? 2 : 0);
    return view && suits(view) ? view : undefined;
  },

  lower: (site, view) =>
    site.node.op === 'Gather'
      ? castTo(site.list, rowsAt(site, view, site.valueAt(1)), view.dataType)
      : { inputs: embedding(site, view, rowsAt) },
});
