// Rewrites a graph, one node after the other, so that it computes with packed weights.

import { FLOAT, withSubgraphs } from '../../formats/onnx/build.js';
import type { Graph, Node, OnnxTensor, ValueInfo } from '../../formats/onnx/graph.js';
import { Scope } from '../../formats/onnx/layers.js';
import { edited } from '../../formats/onnx/message.js';
import type { GraphBuilder } from './graph-builder.js';
import type { Lowering, Site, WeightView } from './target.js';

/** What each stored tensor has become. Twins share one weight. */
export type Conversions = ReadonlyMap<OnnxTensor, Omit<WeightView, 'dataType'>>;

export function lowerGraph(
  graph: Graph,
  conversions: Conversions,
  lowering: Lowering,
  builder: GraphBuilder,
  outer?: Scope,
): Graph {
  const scope = new Scope(graph, outer);
  const list = builder.newList();

  function viewOf(value = ''): WeightView | undefined {
    const shown = scope.viewOf(value);
    const conversion = shown && conversions.get(shown.tensor);
    if (!conversion) return undefined;
    return {
      weight: conversion.weight,
      isTransposed: conversion.isTransposed !== shown.isTransposed,
      dataType: shown.dataType ?? FLOAT,
    };
  }

  function siteOf(node: Node): Site {
    const viewAt = (input: number) => viewOf(node.inputs?.[input]);
    function valueAt(input: number): string {
      const view = viewAt(input);
      if (!view) return node.inputs?.[input] ?? '';
      builder.expandedFor.set(view.weight, node.op);
      return lowering.restore(builder, view);
    }
    return { node, layer: scope.layerOf(node), viewAt, valueAt, list, graph: builder };
  }

  function lowerNode(node: Node): void {
    const site = siteOf(node);
    for (const operator of lowering.operators) {
      const view = operator.match(site);
      if (!view) continue;
      const first = list.nodes.length;
      const lowered = operator.lower(site, view);
      const values = list.nodes.slice(first).flatMap(({ outputs = [] }) => outputs);
      builder.replaced.push({ node, weight: view.weight, values });
      if (typeof lowered === 'string') list.publish(lowered, node.outputs?.[0] ?? '');
      else list.nodes.push(edited(node, lowered));
      return;
    }
    const inner = withSubgraphs(node, (subgraph) =>
      lowerGraph(subgraph, conversions, lowering, builder, scope),
    );
    const usesWeight = node.inputs?.some((input) => viewOf(input));
    list.nodes.push(
      usesWeight ? edited(inner, { inputs: node.inputs?.map((_, i) => site.valueAt(i)) }) : inner,
    );
  }

  // A node that only stored or showed the float weight is gone with it.
  for (const node of graph.nodes ?? []) if (!viewOf(node.outputs?.[0])) lowerNode(node);
  const remaining = (values?: ValueInfo[]) => values?.filter(({ name }) => !viewOf(name));
  return edited(graph, {
    nodes: list.nodes,
    initializers: graph.initializers?.filter((tensor) => !conversions.has(tensor)),
    inputs: remaining(graph.inputs),
    values: remaining(graph.values),
  });
}
