"""Writes a GGUF model that llama.cpp runs: one layer of random weights, and letters for words."""

import string
import sys
from pathlib import Path

import gguf
import numpy as np

WIDTH = 128
rng = np.random.default_rng(1)
tokens = ["<unk>", "<s>", "</s>", "▁", *string.ascii_letters]

writer = gguf.GGUFWriter(Path(sys.argv[1], "model.gguf"), "llama")
writer.add_context_length(128)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(WIDTH)
writer.add_block_count(1)
writer.add_head_count(2)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(tokens)
writer.add_token_scores([0.0] * len(tokens))
writer.add_token_types([2, 3, 3] + [1] * (len(tokens) - 3))
for name in ("token_embd", "output"):
    weights = rng.normal(0, 1, (len(tokens), WIDTH)).astype(np.float32)
    weights[:3] /= 100
    writer.add_tensor(f"{name}.weight", weights)
for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
    writer.add_tensor(
        f"blk.0.{name}.weight", rng.normal(0, 0.05, (WIDTH, WIDTH)).astype(np.float32)
    )
for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"):
    writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
