"""Exports DistilBERT's sentiment model to a folder for transformers.js, in float32 and as q8."""

import logging
import sys
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForSequenceClassification, AutoTokenizer

name, folder = sys.argv[1], Path(sys.argv[2])
model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager")
model.config.save_pretrained(folder)
AutoTokenizer.from_pretrained(name).save_pretrained(folder)


class Logits(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        blocked = (1.0 - attention_mask[:, None, None, :].float()) * -1e9
        return self.model(input_ids=input_ids, attention_mask=blocked).logits


(folder / "onnx").mkdir()
inputs = ["input_ids", "attention_mask"]
torch.onnx.export(
    Logits().eval(),
    (torch.ones(1, 5, dtype=torch.int64), torch.ones(1, 5, dtype=torch.int64)),
    folder / "onnx/model.onnx",
    input_names=inputs,
    output_names=["logits"],
    dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs} | {"logits": {0: "batch"}},
    opset_version=14,
    dynamo=False,
)
logging.disable(logging.WARNING)
# The settings of the q8 files that are published for transformers.js.
quantize_dynamic(
    folder / "onnx/model.onnx",
    folder / "onnx/model_quantized.onnx",
    per_channel=True,
    reduce_range=True,
    weight_type=QuantType.QInt8,
)
print("null")
