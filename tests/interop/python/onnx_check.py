"""Runs onnx's own checker on a file, and counts its operators, in subgraphs too."""

import collections
import json
import sys

import onnx


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


onnx.checker.check_model(sys.argv[1], full_check=True)
graph = onnx.load(sys.argv[1]).graph
used = {name for node in nodes_of(graph) for name in node.input}
unused = [tensor.name for tensor in graph.initializer if tensor.name not in used]
assert not unused, f"onnxruntime would warn that no node uses {unused}"
print(json.dumps(collections.Counter(node.op_type for node in nodes_of(graph))))
