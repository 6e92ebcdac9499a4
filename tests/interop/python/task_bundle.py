"""Writes a MediaPipe .task from a TFLite model, or checks one and takes its model out."""

import json
import sys
import zipfile
from pathlib import Path

action, bundle, model = sys.argv[1:]
if action == "write":
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.write(model, "hands.tflite")
        archive.writestr("labels.txt", "left\nright\n" * 50, zipfile.ZIP_DEFLATED)
with zipfile.ZipFile(bundle) as archive:
    # Reading a member checks its CRC.
    members = {name: archive.read(name) for name in archive.namelist()}
if action == "read":
    Path(model).write_bytes(members["hands.tflite"])
print(json.dumps([*members]))
