"""A small random model with Whisper's inputs, outputs and settings, in float32 and as q8."""

import json
import logging
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnxruntime.quantization import quantize_dynamic

source, out = map(Path, sys.argv[1:])
rng = np.random.default_rng(1)
WORDS = 51865
SHAPES = {"kernel": (32, 80, 4), "table": (WORDS, 32), "w": (32, 64), "scores": (64, WORDS)}
WEIGHTS = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in SHAPES.items()}
# Among random scores, back ends would break near ties differently. So each word favours the next.
vocabulary = json.loads((source / "tokenizer.json").read_text())["model"]["vocab"]
END, NO_TIMESTAMPS = 50257, 50363
said = [NO_TIMESTAMPS, *(vocabulary[f"Ġ{word}"] for word in ("The", "cat", "sleeps"))]
WEIGHTS["following"] = np.full((WORDS, 1), END)
WEIGHTS["following"][said[:-1], 0] = said[1:]
WEIGHTS |= {"words": np.arange(WORDS), "lead": np.array(14, np.float32)}
GRAPHS = {
    "encoder_model": (
        "float[1, 80, 3000] input_features",
        "float[1, 30, 32] last_hidden_state",
        """c = Conv <strides = [100]> (input_features, kernel)
        last_hidden_state = Transpose <perm = [0, 2, 1]> (c)""",
    ),
    "decoder_model_merged": (
        "int64[1, n] input_ids, float[1, 30, 32] encoder_hidden_states",
        f"float[1, n, {WORDS}] logits",
        """rows = Gather (table, input_ids)
        heard = ReduceMean <axes = [1]> (encoder_hidden_states)
        bounded = Tanh (heard)  e = Add (rows, bounded)
        m = MatMul (e, w)  h = Tanh (m)  own = MatMul (h, scores)
        next = Gather (following, input_ids)  is_next = Equal (words, next)
        ones = Cast <to = 1> (is_next)  pull = Mul (ones, lead)  logits = Add (own, pull)""",
    ),
}

for settings in source.glob("*.json"):
    shutil.copy(settings, out)
config = json.loads((out / "config.json").read_text())
(out / "config.json").write_text(json.dumps(config | {"decoder_layers": 0}))
(out / "onnx").mkdir()
logging.disable(logging.WARNING)
for name, (inputs, outputs, body) in GRAPHS.items():
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> main ({inputs}) => ({outputs}) {{ {body} }}'
    )
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, key) for key, values in WEIGHTS.items() if key in used
    )
    onnx.save(model, out / f"onnx/{name}.onnx")
    quantize_dynamic(
        model, out / f"onnx/{name}_quantized.onnx", ["MatMul", "Gather"], reduce_range=True
    )
