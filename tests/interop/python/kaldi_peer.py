"""Kaldi's side of the comparison. `write FOLDER` makes archives; `read ARK` hashes one's values."""

import hashlib
import json
import sys

import kaldi_native_fbank
import kaldi_native_io as kaldi
import numpy as np

METHODS = sorted(kaldi.CompressionMethod.__members__.values(), key=int)


def filter_banks(seconds, rng):
    """Features of a gliding, pulsing buzz in noise."""
    time = np.arange(16000 * seconds) / 16000
    buzz = sum(np.sin(k * (800 * time + 40 * np.sin(5 * time))) / k for k in range(1, 30))
    sound = 3000 * buzz * np.sin(7 * time) ** 2 + 20 * rng.normal(size=time.size)
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, sound.tolist())
    return np.stack([bank.get_frame(i) for i in range(bank.num_frames_ready)])


def matrices():
    rng = np.random.default_rng(1)
    yield from [filter_banks(10, rng)] * 7
    for i in range(4200):
        values = rng.normal(size=(rng.integers(1, 10 if i % 3 else 300), rng.integers(1, 20)))
        kind = i % 5
        if kind == 1:
            values[:, ::2] = values[0, ::2]
        if kind == 2:
            values = np.round(values * 2)
        if kind == 3:
            values *= 10.0 ** rng.integers(-30, 30)
        if kind == 4:
            values = 100 + values * 10.0 ** rng.integers(-7, 3)
        yield values.astype(np.float32)


def write(folder):
    with (
        kaldi.FloatMatrixWriter(f"ark:{folder}/plain.ark") as plain,
        kaldi.FloatMatrixWriter(f"ark,t:{folder}/text.ark") as text,
        kaldi.CompressedMatrixWriter(f"ark,scp:{folder}/coded.ark,{folder}/coded.scp") as coded,
    ):
        for i, values in enumerate(matrices()):
            plain.write(f"m{i}", values)
            text.write(f"m{i}", values)
            coded.write(f"m{i}", values, METHODS[i % 7])


def read(path):
    with kaldi.SequentialFloatMatrixReader(f"ark:{path}") as reader:
        print(json.dumps([hashlib.sha1(values.tobytes()).hexdigest() for _, values in reader]))


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](sys.argv[2])
