"""Prints the name, dtype, shape and SHA-1 of each tensor, as its format's library reads it."""

import hashlib
import json
import sys
from pathlib import Path

import gguf
import kaldi_native_io as kaldi
import numpy as np
import onnx
from safetensors.numpy import load_file


def onnx_arrays(graph):
    for tensor in getattr(graph, "initializer", []):
        yield tensor.name, onnx.numpy_helper.to_array(tensor)
    for node in graph.node:
        for attribute in node.attribute:
            if node.op_type == "Constant" and attribute.HasField("t"):
                yield node.output[0], onnx.numpy_helper.to_array(attribute.t)
            yield from onnx_arrays(attribute.g)


def arrays(path):
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        model = onnx.load(path)
        for graph in [model.graph, *model.functions]:
            yield from onnx_arrays(graph)
    elif suffix == ".npy":
        yield "arr_0", np.load(path)
    elif suffix == ".npz":
        yield from np.load(path).items()
    elif suffix == ".ark":
        with kaldi.SequentialFloatMatrixReader(f"ark:{path}") as reader:
            yield from ((key, values.copy()) for key, values in reader)
    else:
        for shard in set(json.loads(path.read_text())["weight_map"].values()):
            yield from load_file(path.parent / shard).items()


def digest(array):
    return hashlib.sha1(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest()


def listing(path):
    if path.suffix != ".gguf":
        return [[name, a.dtype.name, list(a.shape), digest(a)] for name, a in arrays(path)]
    floats = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
    return [
        [
            t.name,
            floats.get(kind, kind.lower()),
            t.shape.tolist()[::-1],
            digest(t.data) if kind in floats else None,
        ]
        for t in gguf.GGUFReader(path).tensors
        for kind in [t.tensor_type.name]
    ]


print(json.dumps({path: listing(Path(path)) for path in sys.argv[1:]}))
