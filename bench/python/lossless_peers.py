"""Sizes under zstd -3 and, given a dtype, sizes and one-thread times of native ZipNN."""

import json
import sys
import time
from pathlib import Path

import zstandard


def timed(action, *args):
    start = time.perf_counter()
    result = action(*args)
    return time.perf_counter() - start, result


def zipnn_figures(data, dtype):
    import torch

    # Gone from torch, and ZipNN needs it only for a helper that is not used here.
    torch.jit.script = lambda function: function
    from zipnn import ZipNN

    # ZipNN needs floats at aligned places, so it gets the tensors, and zstd the header.
    start = 8 + int.from_bytes(data[:8], "little")
    codec = ZipNN(input_format="byte", bytearray_dtype=dtype, threads=1)
    encode = decode = float("inf")
    for _ in range(5):
        seconds, coded = timed(codec.compress, bytearray(data[start:]))  # It changes its input.
        encode = min(encode, seconds)
        seconds, restored = timed(codec.decompress, coded)
        decode = min(decode, seconds)
    assert bytes(restored) == data[start:]
    size = len(coded) + len(zstandard.compress(data[:start], 3))
    return {"size": size, "encode": encode, "decode": decode}


path = Path(sys.argv[1])
files = list(path.iterdir()) if path.is_dir() else [path]
figures = {"zstd": sum(len(zstandard.compress(file.read_bytes(), 3)) for file in files)}
if len(sys.argv) > 2:
    figures["zipnn"] = zipnn_figures(path.read_bytes(), sys.argv[2])
print(json.dumps(figures))
