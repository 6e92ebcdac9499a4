"""Writes small float models with what `--as int8` must handle. Each takes tokens, `x`."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

rng = np.random.default_rng(1)
SHAPES = {"table": (300, 128), "w": (128, 128), "bias": (128,), "kernel": (32, 128, 3)}
WEIGHTS = {name: rng.normal(0, 0.1, shape) for name, shape in SHAPES.items()}
WEIGHTS["head"] = WEIGHTS["table"].T

GRAPHS = {
    "gemm": """
        flat = Flatten <axis = 2> (e)
        g = Gemm <transB = 1, alpha = 0.5, beta = 2.0> (flat, w, bias)
        axes = Constant <value = int64[3] {1, -1, 128}> ()
        y = Reshape (g, axes)""",
    "shared": "once = MatMul (e, w)  y = MatMul (once, w)",
    "tied": "y = MatMul (e, head)",
    "transposed": "turned = Transpose (table)  y = MatMul (e, turned)",
    "convolution": "channels = Transpose <perm = [0, 2, 1]> (e)  y = Conv (channels, kernel)",
    "merged": """
        first = Constant <value = bool {1}> ()
        y = If (first) <
            then_branch = yes () => (float[1, n, 128] a) { a = MatMul (e, w) },
            else_branch = no () => (float[1, n, 128] b) { r = Relu (e)  b = MatMul (r, w) }>""",
}


def save(name, body, opset=17, dtype=np.float32, **options):
    output = "float" if dtype == np.float32 else "float16"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": {opset}]>
        main (int64[1, n] x) => ({output}[1, rows, columns] y)
        {{ e = Gather (table, x) {body} }}""")
    used = [key for key in WEIGHTS if key == "table" or f" {key}" in body]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(WEIGHTS[key].astype(dtype), key) for key in used
    )
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", **options)


for name, body in GRAPHS.items():
    save(name, body)
for opset in (10, 11, 18, 21):
    save(f"opset{opset}", GRAPHS["shared"], opset)
save("half", GRAPHS["shared"], dtype=np.float16)
save("external", GRAPHS["shared"], save_as_external_data=True, location="model.onnx_data")
