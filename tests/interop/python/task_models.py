"""Writes small random models with one tokenizer, in the folders that transformers.js loads."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from PIL import Image
from scipy.io import wavfile

tokenizer, out = Path(sys.argv[1]), Path(sys.argv[2])
rng = np.random.default_rng(1)
WORDS = 30522
SHAPES = {
    "table": (WORDS, 32),
    "w": (32, 64),
    "v": (64, 32),
    "labels": (64, 16),
    "kernel": (32, 3, 8, 8),
}
WEIGHTS = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in SHAPES.items()}
LABELS = {"id2label": {i: f"class {i}" for i in range(16)}}
TOKENS = "int64[1, n] input_ids, int64[1, m] attention_mask"
HIDDEN = "m1 = MatMul (e, w)  h = Tanh (m1)"
POOLED = "mean = ReduceMean <axes = [1], keepdims = 0> (h)  logits = MatMul (mean, labels)"
SCORED = "back = MatMul (h, v)  turned = Transpose (table)  logits = MatMul (back, turned)"
SIZES = {"num_hidden_layers": 0, "hidden_size": 32, "num_attention_heads": 1, "eos_token_id": 102}


def save(folder, config, graphs):
    home = out / folder
    (home / "onnx").mkdir(parents=True)
    (home / "config.json").write_text(json.dumps(config))
    (home / "generation_config.json").write_text("{}")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(tokenizer.with_name(name), home)
    for name, (inputs, outputs, body) in graphs.items():
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 17]> main ({inputs}) => ({outputs}) {{ {body} }}'
        )
        used = {name for node in model.graph.node for name in node.input}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(values, key)
            for key, values in WEIGHTS.items()
            if key in used
        )
        onnx.save(model, home / f"onnx/{name}.onnx")
    return home


EMBEDDED = f"e = Gather (table, input_ids)  {HIDDEN}"
ENCODER = (
    TOKENS,
    "float[1, n, 32] last_hidden_state",
    f"{EMBEDDED} last_hidden_state = MatMul (h, v)",
)
SCORES = f"float[1, n, {WORDS}] logits"
DECODER = (
    "int64[1, n] input_ids, float[1, m, 32] encoder_hidden_states",
    SCORES,
    "rows = Gather (table, input_ids)  meaning = ReduceMean <axes = [1]> (encoder_hidden_states)"
    f"  e = Add (rows, meaning)  {HIDDEN} {SCORED}",
)

TRANSLATOR = {
    "is_encoder_decoder": True,
    "decoder_start_token_id": 101,
    "eos_token_id": 102,
    **{"num_layers": 0, "num_decoder_layers": 0, "num_heads": 1, "d_kv": 32},
}

save("feature-extraction", {"model_type": "bert"}, {"model": ENCODER})
save(
    "text-classification",
    {"model_type": "bert", **LABELS},
    {"model": (TOKENS, "float[1, 16] logits", f"{EMBEDDED} {POOLED}")},
)
save(
    "text-generation",
    {"model_type": "llama", **SIZES, "num_key_value_heads": 1},
    {"model": (TOKENS, SCORES, f"{EMBEDDED} {SCORED}")},
)
save(
    "summarization",
    {"model_type": "t5", **TRANSLATOR},
    {"encoder_model": ENCODER, "decoder_model_merged": DECODER},
)
PROMPTS = {f"translation_en_to_{code}": {"prefix": f"to {code}: "} for code in ("de", "fr")}
save(
    "translation_en_to_de",
    {"model_type": "t5", **TRANSLATOR, "task_specific_params": PROMPTS},
    {"encoder_model": ENCODER, "decoder_model_merged": DECODER},
)
home = save(
    "translation_eng_Latn_to_fra_Latn",
    {"model_type": "t5", **TRANSLATOR},
    {"encoder_model": ENCODER, "decoder_model_merged": DECODER},
)
definition = json.loads(tokenizer.read_text())
for number, language in enumerate(["eng_Latn", "fra_Latn"], 1):
    vocabulary = definition["model"]["vocab"]
    vocabulary[language] = vocabulary.pop(f"[unused{number}]")
    added = {"id": vocabulary[language], "content": language}
    definition["added_tokens"].append(definition["added_tokens"][0] | added)
(home / "tokenizer.json").write_text(json.dumps(definition))
(home / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "NllbTokenizer"}))

FRAMES = """
    shape = Constant <value = int64[3] {1, -1, 32}> ()
    e = Reshape (input_values, shape)"""
home = save(
    "audio-classification",
    {"model_type": "wav2vec2", **LABELS},
    {"model": ("float[1, n] input_values", "float[1, 16] logits", f"{FRAMES} {HIDDEN} {POOLED}")},
)
extractor = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "sampling_rate": 16000}
(home / "preprocessor_config.json").write_text(json.dumps(extractor))

(out / "sounds").mkdir()
for number in range(24):
    tone = np.sin(np.arange(320) * rng.uniform(0.01, 0.2) + rng.uniform(0, 6)) + rng.normal()
    wavfile.write(out / f"sounds/{number}.wav", 16000, np.int16(8000 * tone))

PATCHES = """
    c = Conv <strides = [8, 8]> (pixel_values, kernel)
    shape = Constant <value = int64[3] {1, 32, 16}> ()
    flat = Reshape (c, shape)
    e = Transpose <perm = [0, 2, 1]> (flat)"""
home = save(
    "image-classification",
    {"model_type": "vit", **LABELS},
    {
        "model": (
            "float[1, 3, 32, 32] pixel_values",
            "float[1, 16] logits",
            f"{PATCHES} {HIDDEN} {POOLED}",
        )
    },
)
SIDES = {"height": 32, "width": 32}
processor = {"image_processor_type": "ViTImageProcessor", "do_resize": True, "size": SIDES}
(home / "preprocessor_config.json").write_text(json.dumps(processor))

(out / "pictures").mkdir()
for number in range(24):
    pixels = rng.integers(256, size=(4, 6, 3), dtype=np.uint8)
    picture = Image.fromarray(pixels).resize((60, 40)).convert("LA" if number == 2 else "RGB")
    picture.save(out / f"pictures/{number}.{('png', 'jpg')[number % 2]}")
# What macOS puts beside a file on a foreign disk.
(out / "pictures/._0.png").write_bytes(bytes([0, 5, 22, 7]))
