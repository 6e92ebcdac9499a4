"""Writes .wav files in which a Piper voice reads the lines of a text."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from scipy.io import wavfile

voice, config_path, text, folder = sys.argv[1:]
config = json.loads(Path(config_path).read_text())
ids = config["phoneme_id_map"]
onnxruntime.set_seed(1)
session = onnxruntime.InferenceSession(voice)

for number, line in enumerate(text.splitlines()):
    sounds = subprocess.check_output(["espeak-ng", "-q", "--ipa", "-v", "en-us", line], text=True)
    marks = [mark for sound in f"^{sounds}." if sound in ids for mark in (sound, "_")]
    spoken = [ids[mark][0] for mark in [*marks, "$"]]
    feeds = {"input": [spoken], "input_lengths": [len(spoken)]}
    wave = session.run(None, {**feeds, "scales": np.float32([0.667, 1, 0.8])})[0].ravel()
    samples = np.int16(30000 * wave / abs(wave).max())
    wavfile.write(Path(folder, f"{number:03}.wav"), config["audio"]["sample_rate"], samples)
