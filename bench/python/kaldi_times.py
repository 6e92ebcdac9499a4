"""Native Kaldi's seconds to compress, and to expand, 3,000 × 80 values. Files are in memory."""

import json
import tempfile
import timeit
from pathlib import Path

import kaldi_native_io as kaldi
import numpy as np

values = np.random.default_rng(1).normal(size=(3000, 80)).astype(np.float32)
METHOD = kaldi.CompressionMethod.kSpeechFeature


def write(path):
    with kaldi.CompressedMatrixWriter(f"ark:{path}") as writer:
        for i in range(20):
            writer.write(f"m{i}", values, METHOD)


def read(path):
    with kaldi.SequentialFloatMatrixReader(f"ark:{path}") as reader:
        for _ in reader:
            pass


with tempfile.NamedTemporaryFile(dir="/dev/shm" if Path("/dev/shm").exists() else None) as file:
    encode = min(timeit.repeat(lambda: write("/dev/null"), number=1, repeat=7)) / 20
    write(file.name)
    decode = min(timeit.repeat(lambda: read(file.name), number=1, repeat=7)) / 20
print(json.dumps({"encode": encode, "decode": decode}))
