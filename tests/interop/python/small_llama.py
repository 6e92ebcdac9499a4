"""A random Llama of two small layers with SmolLM2's tokenizer, as Hugging Face would save it."""

import shutil
import sys
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

source, out = map(Path, sys.argv[1:])
config = LlamaConfig.from_pretrained(
    source,
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=2,
    num_key_value_heads=1,
    head_dim=32,
    initializer_range=0.05,
    dtype="float32",
)
torch.manual_seed(1)
model = LlamaForCausalLM(config).requires_grad_(False)
# Back ends would break near ties differently, so it favours the word that it has just read.
model.model.embed_tokens.weight.normal_()
model.model.norm.weight.fill_(0.25)
model.save_pretrained(out)
for name in ("tokenizer.json", "tokenizer_config.json", "generation_config.json"):
    shutil.copy(source / name, out)
print("null")
