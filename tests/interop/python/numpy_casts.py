"""Saves floats on and around every float16 rounding boundary, and what NumPy rounds them to."""

import sys

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
ties = (halves + np.append(halves[1:], 65536)) / 2
tensors = {}
for dtype in (np.float32, np.float64):
    at = ties.astype(dtype)
    near = np.concatenate([at, np.nextafter(at, dtype(0)), np.nextafter(at, dtype(np.inf))])
    values = tensors[dtype.__name__] = np.concatenate([near, -near])
    with np.errstate(over="ignore"):
        tensors[f"{dtype.__name__} float16"] = values.astype(np.float16)
tensors["float32 bfloat16"] = tensors["float32"].astype(ml_dtypes.bfloat16)
tensors["float64 float32"] = tensors["float64"].astype(np.float32)
save_file(tensors, sys.argv[1])
