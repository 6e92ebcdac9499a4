"""Writes files with each format's own library: real weights, and the corners of each format."""

import io
import sys
import zipfile
from pathlib import Path

import gguf
import kaldi_native_io as kaldi
import numpy as np
import onnx
from huggingface_hub import save_torch_state_dict
from onnx import helper, numpy_helper
from safetensors.numpy import load_file, save_file
from safetensors.torch import load_file as load_torch

minilm_path, onnx_path, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
minilm = load_file(minilm_path)
matrices = {name[-50:]: w for name, w in minilm.items() if w.ndim == 2 and w.dtype == np.float32}
small = matrices["encoder.layer.0.attention.self.query.weight"]


def write_gguf(name, kinds):
    writer = gguf.GGUFWriter(folder / name, "bert")
    writer.add_custom_alignment(64)
    writer.add_array("tokens", [f"word{i}" for i in range(5000)])
    for i, (key, weights) in enumerate(matrices.items()):
        kind = gguf.GGMLQuantizationType[kinds[i % len(kinds)]]
        writer.add_tensor(key, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Unseekable(io.BytesIO):
    """Makes zipfile write data descriptors."""

    def seek(self, *_):
        raise OSError


def write_numpy():
    arrays = {
        "plain": small,
        "big é": small.astype(">f8"),
        "fortran": np.asfortranarray(small.reshape(8, 48, 384)),
        "scalar": np.int16(3),
        "mask": small > 0,
        "empty": np.zeros((0, 2), np.float16),
    }
    for version, array in enumerate(list(arrays.values())[:3], 1):
        with open(folder / f"v{version}.NPY", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
    np.savez(folder / "minilm.npz", **minilm)
    np.savez_compressed(folder / "deflated.npz", **arrays)
    np.savez(folder / "objects.npz", a=small, b=np.array([{}, None]))
    stream = Unseekable()
    np.savez(stream, **arrays)
    (folder / "streamed.npz").write_bytes(stream.getvalue())
    zipfile.ZIP64_LIMIT = 100
    np.savez(folder / "zip64.npz", **arrays)


def write_onnx():
    model = onnx.load(onnx_path)
    save_file(
        {t.name: numpy_helper.to_array(t) for t in model.graph.initializer},
        folder / "onnx-weights.safetensors",
    )
    (folder / "external").mkdir()
    onnx.save(
        model,
        folder / "external/model.onnx",
        save_as_external_data=True,
        location="model.onnx_data",
    )
    kinds = {
        "float_data": small,
        "half": small.astype(np.float16),
        "long": np.array([-1, 2**40]),
        "bytes": np.int8([-3, 4]),
    }
    typed = [
        helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape, a.flatten())
        for name, a in kinds.items()
    ]
    constant = helper.make_node("Constant", [], ["inside"], value=numpy_helper.from_array(small))
    function = helper.make_function("local", "F", [], ["inside"], [constant], [])
    onnx.save(
        helper.make_model(helper.make_graph([], "g", [], [], typed), functions=[function]),
        folder / "typed.onnx",
    )


def write_kaldi():
    with (
        kaldi.FloatMatrixWriter(f"ark:{folder}/plain.ark") as plain,
        kaldi.CompressedMatrixWriter(f"ark:{folder}/coded.ark") as coded,
    ):
        for key, weights in list(matrices.items())[1:12]:
            plain.write(key, weights)
            coded.write(key, weights, kaldi.CompressionMethod.kAutomaticMethod)


write_gguf("float.gguf", ["F16", "F32", "BF16"])
write_gguf("q4_0.gguf", ["Q4_0"])
write_gguf("mixed.gguf", ["Q8_0", "Q4_1", "Q5_0", "Q5_1"])
write_numpy()
write_onnx()
write_kaldi()
(folder / "sharded").mkdir()
save_torch_state_dict(load_torch(minilm_path), folder / "sharded", max_shard_size="30MB")
