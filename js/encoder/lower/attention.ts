// onnxruntime's Attention, once its projection is computed apart.
//
// The node itself stays, with a head for each item of a larger batch, and an identity matrix as its
// weight. So it takes the same masks and runs on the same back ends, which MultiHeadAttention does not.

import { attributesOf } from '../../formats/onnx/build.js';
import type { Node } from '../../formats/onnx/graph.js';
import { attributeOf } from '../../formats/onnx/graph.js';
import { castTo } from './common.js';
import type { Site } from './target.js';

export const OPSET_WITH_RANGE = 11;

const [BIAS, MASK, PAST, ATTENTION_BIAS] = [2, 3, 4, 5];

/** A cache has the heads as an axis of its own, and needs them so. */
export const hasCache = (node: Node) => Boolean(node.inputs?.[PAST] || node.outputs?.[1]);

/** Each row of the mask once for each head. Its first axis counts the items, or their ends and then their starts, or is 1. */
function maskByHead({ list, graph, valueAt }: Site, batch: string, heads: number): string {
  const scalar = (value: number) => graph.constant([], BigInt64Array.of(BigInt(value)));
  const rows = list.add('Gather', [list.add('Shape', [valueAt(MASK)]), scalar(0)]);
  const items = list.add('Gather', [batch, scalar(0)]);
  const most = list.add('Where', [list.add('Less', [rows, items]), items, rows]);
  const places = list.add('Range', [scalar(0), list.add('Mul', [most, scalar(heads)]), scalar(1)]);
  const indices = list.add('Mod', [list.add('Div', [places, scalar(heads)]), rows]);
  return list.add('Gather', [valueAt(MASK), indices]);
}

/** `projected` has the shape [batch, length, width], with the queries, keys and values side by side. */
export function attention(site: Site, projected: string, width: number, dataType: number): string {
  const { node, list, graph, valueAt } = site;
  const heads = attributeOf(node, 'num_heads')?.integer ?? 1;
  const widths: number[] =
    attributeOf(node, 'qkv_hidden_sizes')?.integers ?? Array(3).fill(width / 3);
  const sizes = widths.map((all) => all / heads);
  const starts = [0, widths[0], widths[0] + widths[1]];
  const columns = Array.from({ length: heads }, (_, head) =>
    sizes.flatMap((size, i) => Array.from({ length: size }, (_, k) => starts[i] + head * size + k)),
  ).flat();
  const size = width / heads;

  const sizeAt = (axis: number) =>
    list.add('Gather', [list.add('Shape', [projected]), graph.integers([axis])]);
  const [batch, length] = [sizeAt(0), sizeAt(1)];
  const shapeOf = (...dims: (string | number)[]) =>
    list.add(
      'Concat',
      dims.map((dim) => (typeof dim === 'number' ? graph.integers([dim]) : dim)),
      { axis: 0 },
    );
  const items = list.add('Mul', [batch, graph.integers([heads])]);
  const headsFirst = { perm: [0, 2, 1, 3] };

  const biased = node.inputs?.[BIAS] ? list.add('Add', [projected, valueAt(BIAS)]) : projected;
  const byHead = list.add('Gather', [biased, graph.indices([heads, size], (i) => columns[i])], {
    axis: 2,
  });
  const inputs = [
    graph.reshape(list, list.add('Transpose', [byHead], headsFirst), shapeOf(items, length, size)),
    castTo(graph.prologue, graph.identity(size), dataType),
    castTo(graph.prologue, graph.constant([size], new Float32Array(size)), dataType),
  ];
  const mask = node.inputs?.[MASK] && maskByHead(site, batch, heads);
  // JSEP takes an empty name in the last place for a mask.
  if (mask || node.inputs?.[ATTENTION_BIAS]) inputs.push(mask || '');
  if (node.inputs?.[ATTENTION_BIAS]) {
    const all = list.add('Expand', [valueAt(ATTENTION_BIAS), shapeOf(batch, heads, 1, 1)]);
    inputs.push('', graph.reshape(list, all, shapeOf(items, 1, length, length)));
  }
  const settings = node.attributes?.filter(
    ({ name = '' }) => !/^(num_heads|qkv_hidden_sizes)$/.test(name),
  );
  const attended = list.add(graph.runtimeOperator('Attention'), inputs, [
    ...(settings ?? []),
    ...attributesOf({ num_heads: 1, qkv_hidden_sizes: sizes }),
  ]);
  const split = graph.reshape(list, attended, shapeOf(batch, heads, length, sizes[2]));
  return list.add('Reshape', [
    list.add('Transpose', [split], headsFirst),
    graph.integers([0, 0, widths[2]]),
  ]);
}
