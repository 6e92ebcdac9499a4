"""A Hugging Face folder for transformers.js, with the graphs of onnxruntime-genai's builder."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx

source, out = map(Path, sys.argv[1:])
(out / "onnx").mkdir()
for settings in source.glob("*.json"):
    shutil.copy(settings, out)
for precision, name in [("fp32", "model.onnx"), ("int4", "model_q4.onnx")]:
    with tempfile.TemporaryDirectory() as built:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        options = ["-i", source, "-o", built, "-c", f"{built}/cache", "-p", precision, "-e", "cpu"]
        subprocess.run(builder + options, check=True, capture_output=True)
        is_large = Path(built, "model.onnx.data").stat().st_size > 1e9
        model = onnx.load(f"{built}/model.onnx")
        onnx.save(
            model, out / "onnx" / name, save_as_external_data=is_large, location=f"{name}_data"
        )
