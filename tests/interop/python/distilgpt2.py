"""Exports DistilGPT-2 to ONNX, with a cache among its inputs and outputs."""

import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file

LAYERS, HEADS, WIDTH = 6, 12, 768
weights = {name.removeprefix("transformer."): w for name, w in load_file(sys.argv[1]).items()}


def norm(x, name):
    return F.layer_norm(x, [WIDTH], weights[f"{name}.weight"], weights[f"{name}.bias"])


def dense(x, name):
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


class Decoder(torch.nn.Module):
    def forward(self, ids, *past):
        known = torch.arange(past[0].shape[2] + ids.shape[1])
        positions = known[past[0].shape[2] :]
        x = F.embedding(ids, weights["wte.weight"]) + F.embedding(positions, weights["wpe.weight"])
        present = []
        for i in range(LAYERS):
            parts = dense(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn").split(WIDTH, 2)
            q, k, v = (part.reshape(1, -1, HEADS, 64).transpose(1, 2) for part in parts)
            present += [torch.cat([past[2 * i], k], 2), torch.cat([past[2 * i + 1], v], 2)]
            scores = (q @ present[-2].transpose(2, 3) / 8).masked_fill(
                known > positions[:, None], -1e9
            )
            mixed = (scores.softmax(-1) @ present[-1]).transpose(1, 2).reshape(1, -1, WIDTH)
            x = x + dense(mixed, f"h.{i}.attn.c_proj")
            hidden = F.gelu(dense(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc"), approximate="tanh")
            x = x + dense(hidden, f"h.{i}.mlp.c_proj")
        return norm(x, "ln_f") @ weights["wte.weight"].T, *present


cache = [f"{i}.{kind}" for i in range(LAYERS) for kind in ("key", "value")]
past, present = (
    [f"{prefix}.{name}" for name in cache] for prefix in ("past_key_values", "present")
)
torch.onnx.export(
    Decoder(),
    (torch.zeros(1, 3, dtype=torch.int64), *(torch.zeros(1, HEADS, 2, 64) for _ in cache)),
    Path(sys.argv[2], "model.onnx"),
    input_names=["input_ids", *past],
    output_names=["logits", *present],
    dynamic_axes={"input_ids": {1: "tokens"}, "logits": {1: "tokens"}}
    | {name: {2: "past"} for name in past}
    | {name: {2: "all"} for name in present},
    opset_version=17,
    dynamo=False,
)
