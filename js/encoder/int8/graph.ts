// Rewrites a graph so that it computes with the int8 weights.
import { FLOAT, withSubgraphs } from '../../formats/onnx/build.js';
import {
  attributeOf,
  type Graph,
  type Node,
  type OnnxTensor,
  type ValueInfo,
} from '../../formats/onnx/graph.js';
import { Scope } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';
import type { Int8Operators, WeightView } from './operators.js';

/** What each converted tensor has become. Twins share one weight. */
export type Conversions = Map<OnnxTensor, Omit<WeightView, 'dataType'>>;

/** All that is new and constant goes into the main graph, which every subgraph can see. */
export function withInt8(
  top: Graph,
  conversions: Conversions,
  operators: Int8Operators,
  codes: OnnxTensor[],
): Graph {
  function rewritten(graph: Graph, outer?: Scope): Graph {
    const scope = new Scope(graph, outer);
    const list = operators.newList();

    function viewOf(value: string): WeightView | undefined {
      const view = scope.viewOf(value);
      const conversion = view && conversions.get(view.tensor);
      return (
        conversion && {
          weight: conversion.weight,
          isTransposed: conversion.isTransposed !== view.isTransposed,
          dataType: view.dataType ?? FLOAT,
        }
      );
    }

    function replace(node: Node): void {
      const [output = ''] = node.outputs ?? [];
      // It only stored or showed the float weight.
      if (viewOf(output)) return;
      const layer = scope.layerOf(node);
      const view = layer && viewOf(node.inputs?.[layer.kind === 'table' ? 0 : 1] ?? '');
      const inputs = node.inputs?.map((input, i) => {
        const shown = viewOf(input);
        if (
          !shown ||
          (view && layer.kind !== 'convolution' && i === (layer.kind === 'table' ? 0 : 1))
        )
          return input;
        return node.op === 'Shape' || node.op === 'Size'
          ? operators.codes(shown)
          : operators.floats(shown);
      });
      if (view && layer.kind === 'table') {
        list.publish(operators.lookUp(list, layer, view), output);
      } else if (view && layer.kind === 'product') {
        const isTransposed = view.isTransposed !== Boolean(attributeOf(node, 'transB')?.integer);
        const renamed = { ...layer, input: inputs?.[0] ?? '', node: { ...node, inputs } };
        list.publish(operators.multiply(list, renamed, { ...view, isTransposed }), output);
      } else {
        const inner = withSubgraphs(node, (subgraph) => rewritten(subgraph, scope));
        list.nodes.push(String(inputs) === String(node.inputs) ? inner : edited(inner, { inputs }));
      }
    }

    for (const node of graph.nodes ?? []) replace(node);
    const remaining = (values?: ValueInfo[]) => values?.filter(({ name = '' }) => !viewOf(name));
    return edited(graph, {
      nodes: list.nodes,
      initializers: graph.initializers?.filter((tensor) => !conversions.has(tensor)),
      inputs: remaining(graph.inputs),
      values: remaining(graph.values),
    });
  }

  const graph = rewritten(top);
  const constants = operators.finish();
  return edited(graph, {
    nodes: [...constants.nodes, ...(graph.nodes ?? [])],
    initializers: [...(graph.initializers ?? []), ...constants.initializers, ...codes],
  });
}
