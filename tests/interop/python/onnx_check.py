"""Runs onnx's own checker on a file, and counts its operators, in subgraphs too."""

import collections
import json
import sys

import onnx


def operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


onnx.checker.check_model(sys.argv[1], full_check=True)
print(json.dumps(collections.Counter(operators(onnx.load(sys.argv[1]).graph))))
