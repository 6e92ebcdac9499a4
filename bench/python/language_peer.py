"""For bench/language.js. The first argument names a function, whose result is printed as JSON."""

import functools
import json
import sys
import time
from pathlib import Path

import gguf
import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper
from transformers import AutoModelForCausalLM, AutoTokenizer

RUNS, TOKENS, HEAD = 16, 128, 64


def float_model(source):
    return AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)


def token_rows(source, text):
    ids = AutoTokenizer.from_pretrained(source).encode(Path(text).read_text().replace("\n", ". "))
    return np.array(ids[: RUNS * TOKENS]).reshape(RUNS, 1, TOKENS)


@functools.cache
def expected_odds(source, text):
    model, rows = float_model(source), token_rows(source, text)
    with torch.no_grad():
        return [(row, model(torch.tensor(row)).logits.log_softmax(-1)) for row in rows]


def divergence(source, text, logits_of):
    """From the next token's odds in the PyTorch model."""
    total = 0
    with torch.no_grad():
        for row, expected in expected_odds(source, text):
            actual = torch.as_tensor(logits_of(row)).log_softmax(-1)
            total += float((expected.exp() * (expected - actual)).sum())
    return total / (RUNS * TOKENS)


def runner(path, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    caches = {
        one.name: np.zeros((1, one.shape[1], 0, HEAD), np.float32)
        for one in session.get_inputs()
        if one.name.startswith("past")
    }
    return lambda ids: session.run(
        ["logits"], {"input_ids": ids, "attention_mask": np.ones_like(ids), **caches}
    )[0]


def judge_graphs(source, text, *paths):
    results = [{"kl": divergence(source, text, runner(path, 0)), "ms": 1e9} for path in paths]
    runners = [runner(path, 1) for path in paths]
    for _ in range(50):
        for result, run in zip(results, runners, strict=True):
            start = time.perf_counter()
            run(np.array([[5]]))
            result["ms"] = min(result["ms"], 1000 * (time.perf_counter() - start))
    return results


def gguf_weights(model):
    """Each weight with llama.cpp's name, and whether that interleaves the halves of its heads."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    for name, weight in model.named_parameters():
        is_rotated = name.endswith(("q_proj.weight", "k_proj.weight"))
        yield names.get_name(name, try_suffixes=[".weight"]), weight, is_rotated


def write_gguf(source, out):
    model = float_model(source)
    config, writer = model.config, gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    words = AutoTokenizer.from_pretrained(source).get_vocab()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(words, key=words.get))
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    for name, weight, is_rotated in gguf_weights(model):
        values = weight.detach().numpy()
        if is_rotated:
            values = values.reshape(-1, 2, HEAD // 2, values.shape[1]).swapaxes(1, 2)
        writer.add_tensor(name, values.reshape(weight.shape))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def judge_gguf(source, text, path):
    """With its weights turned back into floats, which spares it the rounding of activations."""
    model = float_model(source)
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    for name, weight, is_rotated in gguf_weights(model):
        values = gguf.dequantize(tensors[name].data, tensors[name].tensor_type)
        if is_rotated:
            values = values.reshape(-1, HEAD // 2, 2, values.shape[1]).swapaxes(1, 2)
        weight.data = torch.tensor(values.reshape(weight.shape))
    return divergence(source, text, lambda row: model(torch.tensor(row)).logits)


def with_q4_values(floats, q4, out):
    """The float graph, with the weights that the q4 file stands for."""
    model = onnx.load(floats)
    packed = {one.name: numpy_helper.to_array(one) for one in onnx.load(q4).graph.initializer}
    for tensor in model.graph.initializer:
        name = tensor.name
        if f"{name}_Q4" in packed:
            pairs = packed[f"{name}_Q4"]
            codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(-1, 32).astype(np.float32) - 8
            rows = (codes * packed[f"{name}_scales"].reshape(-1, 1)).reshape(len(pairs), -1)
            tensor.CopyFrom(numpy_helper.from_array(rows.T, name))
    onnx.save(model, out)


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
