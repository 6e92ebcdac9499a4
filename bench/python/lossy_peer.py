"""Serves bench/lossy-models.js: inputs, the networks that need PyTorch, and GGML's quantizers.

Reads one JSON request a line, and answers each with one line.
"""

import ctypes
import json
import pydoc_data.topics
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from safetensors.numpy import save_file
from safetensors.torch import load_file
from scipy.io import wavfile
from scipy.signal import resample_poly
from skimage import data
from transformers import AutoConfig, AutoTokenizer, GPT2LMHeadModel

sys.path.append(str(Path(__file__).parents[2] / "tests/interop/python"))
from resnet_peer import load_resnet, normalized  # noqa: E402

# English prose that comes with Python: its reference manual.
PROSE = " ".join(" ".join(pydoc_data.topics.topics.values()).split())
SENTENCES = list(dict.fromkeys(re.findall(r"[A-Z][a-z][a-z ,]{50,160}\.", PROSE)))
PHOTOS = ["chelsea", "rocket", "astronaut", "coffee", "immunohistochemistry", "hubble_deep_field"]
HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2)}


def minilm_inputs(sentences):
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    return dict(
        tokenizer(sentences, max_length=16, truncation=True, padding=True, return_tensors="np")
    )


def ocr_inputs(sentences):
    lines = []
    for sentence in sentences:
        line = Image.new("RGB", (256, 48), "white")
        ImageDraw.Draw(line).text((4, 8), sentence[:18], "black", ImageFont.load_default(26))
        lines.append(np.asarray(line, np.float32).transpose(2, 0, 1) / 127.5 - 1)
    return {"x": np.ascontiguousarray(lines)}


def vad_inputs(sentences):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-g", "25", "-w", file.name, " ".join(sentences)], check=True)
        rate, samples = wavfile.read(file.name)
    speech = resample_poly(samples / 32768, 16000, rate)
    speech += 0.003 * np.random.default_rng(1).normal(size=speech.size)
    return {"x": speech[: speech.size // 512 * 512].astype(np.float32)}


def inputs(kind, half, count, path):
    make = {"minilm": minilm_inputs, "ocr": ocr_inputs, "vad": vad_inputs}[kind]
    save_file(make(SENTENCES[HALVES[half]][:count]), path)


def crops(half, count):
    rng = np.random.default_rng(1)
    for i in range(count):
        photo = Image.fromarray(getattr(data, PHOTOS[HALVES[half]][i % 3])())
        side = rng.integers(180, 300)
        x, y = (rng.integers(size - side) for size in photo.size)
        yield normalized(photo.crop((x, y, x + side, y + side)).resize((224, 224)))


networks = {}


def logits(kind, half, count, model_path, path):
    with torch.no_grad():
        if kind == "resnet":
            result = {
                "y": load_resnet(model_path)(torch.stack([*crops(half, count)]).permute(0, 3, 1, 2))
            }
        else:
            if not networks:
                networks["gpt2"] = GPT2LMHeadModel(
                    AutoConfig.from_pretrained("openai-community/gpt2")
                ).eval()
                networks["tokenizer"] = AutoTokenizer.from_pretrained("openai-community/gpt2")
            networks["gpt2"].transformer.load_state_dict(load_file(model_path), strict=False)
            text = " ".join(SENTENCES[HALVES[half]][:60])
            tokens = networks["tokenizer"](text, return_tensors="pt").input_ids[:, : count + 1]
            result = {"y": networks["gpt2"](tokens[:, :-1]).logits[0], "next": tokens[0, 1:]}
    save_file({name: values.contiguous().numpy() for name, values in result.items()}, path)


def ggml(library, kind, path):
    """Quantizes the float32 values at `path` with llama.cpp. Writes the blocks and their values."""
    values = np.fromfile(path, np.float32)
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    blocks = np.empty(values.size // block_values * block_bytes, np.uint8)
    native, name = ctypes.CDLL(library), "q" + kind[1:]
    floats, packed = (ctypes.c_void_p(array.ctypes.data) for array in (values, blocks))
    getattr(native, f"quantize_row_{name}_ref")(floats, packed, ctypes.c_int64(values.size))
    getattr(native, f"dequantize_row_{name}")(packed, floats, ctypes.c_int64(values.size))
    values.tofile(path)
    blocks.tofile(f"{path}.blocks")


for request in sys.stdin:
    name, *arguments = json.loads(request)
    {"inputs": inputs, "logits": logits, "ggml": ggml}[name](*arguments)
    print("done", flush=True)
