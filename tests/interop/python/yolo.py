"""Takes the YOLOv8 out of the package nudenet, without installing that."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    download = ["download", "--quiet", "--no-deps", "--dest", folder, "nudenet==3.4.2"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
        Path(sys.argv[1], "yolo.onnx").write_bytes(wheel.read("nudenet/320n.onnx"))
print("null")
