"""Writes ONNX's own node tests into a folder: a model and its tensors for each, and index.json."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

JAVASCRIPT_TYPES = {
    *("bool", "float16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def as_array(value):
    """None for what JavaScript has no tensor for."""
    if isinstance(value, TensorProto):
        value = numpy_helper.to_array(value)
    is_array = isinstance(value, (np.ndarray, np.generic))
    return np.asarray(value) if is_array and value.dtype.name in JAVASCRIPT_TYPES else None


def write(case, folder):
    (folder / f"{case.name}.onnx").write_bytes(case.model.SerializeToString())
    inputs, outputs = ([as_array(value) for value in side] for side in case.data_sets[0])
    if any(array is None for array in inputs + outputs):
        return {"name": case.name}
    (folder / f"{case.name}.bin").write_bytes(b"".join(a.tobytes() for a in inputs + outputs))
    graph = case.model.graph

    def described(arrays, values):
        return [
            {"name": value.name, "type": array.dtype.name, "dims": array.shape}
            for array, value in zip(arrays, values, strict=False)
        ]

    return {
        "name": case.name,
        "inputs": described(inputs, graph.input),
        "outputs": described(outputs, graph.output),
        "rtol": case.rtol,
        "atol": case.atol,
    }


warnings.simplefilter("ignore")
target = Path(sys.argv[1])
(target / "index.json").write_text(
    json.dumps([write(case, target) for case in collect_testcases(None)])
)
print("null")
