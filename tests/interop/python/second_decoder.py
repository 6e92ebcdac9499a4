"""A decoder that follows docs/format.md and shares no code with ours. It trusts its input.

Prints the SHA-256 of what each file restores, and the codecs that it met.
"""

import hashlib
import io
import json
import struct
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import zstandard

codecs_met = set()


class Reader(io.BytesIO):
    def byte(self):
        return self.read(1)[0]

    def varint(self):
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def bits(self):
        while True:
            byte = self.byte()
            yield from (byte >> i & 1 for i in range(8))

    def array(self, n):
        return np.frombuffer(self.read(n), np.uint8)

    def block(self, n):
        number = self.byte()
        codecs_met.add(number)
        return np.ascontiguousarray(CODECS[number](self, n)).reshape(-1).view(np.uint8)


def huffman(reader, n):
    first, last, bits, length, lengths = reader.byte(), reader.byte(), reader.bits(), 12, []
    for symbol in range(first, last + 1):
        zeros = next(i for i, bit in enumerate(bits) if bit)
        length += -(zeros + 1) // 2 if zeros % 2 else zeros // 2
        lengths.append((length, symbol))
    codes, space = {}, 0
    for length, symbol in sorted(pair for pair in lengths if pair[0] < 12):
        codes[1 << length | space >> 11 - length] = symbol
        space += 1 << 11 - length
    symbols = []
    for _ in range(3):
        bits = Reader(reader.read(reader.varint())).bits()
        for _ in range(min(-(-n // 3), n - len(symbols))):
            code = 1
            while code not in codes:
                code = code << 1 | next(bits)
            symbols.append(codes[code])
    return np.uint8(symbols)


def packed(reader, n):
    b = reader.byte()
    return (
        reader.block(-(-n * b // 8))[:, None] >> np.uint8(range(0, 8, b)) & (1 << b) - 1
    ).ravel()[:n]


def halves(reader, n):
    half = reader.byte() // 2
    return np.hstack([reader.block(n // 2).reshape(-1, half) for _ in range(2)])


def floats(reader, n):
    g, base = n // 128, reader.byte()
    s, noise, far = (reader.block(16 * k * g).reshape(g, k, 16).astype(int) for k in (4, 3, 1))
    shifts = 2 * np.arange(4)[:, None]
    r = np.hstack([noise & 63, (noise >> 6 << shifts[:3]).sum(1, keepdims=True)])
    exponent = base + ((far >> shifts & 3) << 6 | s >> 2) & 255
    values = (r & 1) << 15 | exponent << 7 | (s & 3) << 5 | r >> 1
    return np.append(values.astype("<u2").view(np.uint8), reader.array(n - 128 * g))


def offsets(reader, n):
    c = reader.varint()
    return (reader.block(-(-n // c))[:, None] + reader.block(c)).ravel()[:n] + reader.block(n)


def palette(reader, n):
    w, p = reader.byte(), reader.varint()
    index = 1 if p <= 256 else 2
    return reader.array(p * w).reshape(p, w)[reader.block(n // w * index).view(f"<u{index}")]


def sparse(reader, n):
    w = reader.byte()
    elements = np.tile(reader.array(w), (n // w, 1))
    flags = reader.block(n // w) & 1 == 1
    elements[flags] = reader.block(int(flags.sum()) * w).reshape(-1, w)
    return elements


def records(reader, n):
    w, fields = reader.varint(), []
    while sum(field.shape[1] for field in fields) < w:
        f = reader.varint()
        fields.append(reader.block(f * n // w).reshape(-1, f))
    return np.hstack(fields)


def grid(reader, n):
    kind, predicted, shift, escape, step = struct.unpack("<4Bf", reader.read(8))
    dtype = {6: np.float16, 7: ml_dtypes.bfloat16, 8: np.float32}[kind]
    m, c, e = n // np.dtype(dtype).itemsize, reader.varint(), reader.varint()
    rows, columns = ((reader.block(k).astype("<u4") + 380 << 21).view("<f4") for k in (m // c, c))
    u = reader.block(m).astype(int)
    low = reader.block(m) if shift else 0
    extras = Reader(reader.block(e) if e else b"")
    u[u == escape] += np.array([extras.varint() for _ in u[u == escape]], int)
    codes = (np.where(u % 2, -(u + 1) // 2, u // 2) << shift | low).reshape(-1, c)
    codes = codes.cumsum(0) if predicted else codes
    values = codes.astype("<f4") * (np.float32(step) * rows[:, None] * columns)
    most = np.float32(ml_dtypes.finfo(dtype).max)
    return values.clip(-most, most).astype(dtype)


def low_bits(reader, n):
    g, k = n // 128, reader.byte()
    planes, last = reader.array(16 * k * g).reshape(g, k, 16), reader.array(n - 128 * g)
    values = reader.block(128 * g).reshape(g, 8, 16)
    for p in range(k):
        values = values << 1 | planes[:, p, None] >> np.uint8(range(7, -1, -1))[:, None] & 1
    return np.append(values, last)


CODECS = [
    Reader.array,
    lambda reader, n: np.full(n, reader.byte(), np.uint8),
    huffman,
    lambda reader, n: np.frombuffer(
        zstandard.decompress(reader.read(reader.varint()), n), np.uint8
    ),
    packed,
    halves,
    floats,
    offsets,
    lambda reader, n: reader.block(n // 2).view("<f2").astype("<f4"),
    palette,
    sparse,
    records,
    grid,
    low_bits,
]


def frame(reader, size):
    list_size = reader.varint()
    if list_size == 0:
        return reader.block(size).tobytes()
    listed, segments, sizes = Reader(reader.block(list_size)), [], {}
    while listed.tell() < list_size:
        group, length = listed.varint(), listed.varint()
        segments.append((group, length))
        sizes[group] = sizes.get(group, 0) + length
    groups = [Reader(reader.block(total)) for total in sizes.values()]
    return b"".join(groups[group].read(length) for group, length in segments)


def restored_hash(path):
    file, restored, kind = Reader(Path(path).read_bytes()), hashlib.sha256(), 3
    while kind != 4:
        file.read(24 if kind == 3 else 0)
        kind, stored, size, _ = struct.unpack("<BIIQ", file.read(17))
        payload = Reader(file.read(stored if kind < 3 else 0))
        restored.update(frame(payload, size) if kind == 1 else b"")
    return restored.hexdigest()


hashes = [restored_hash(path) for path in sys.argv[1:]]
print(json.dumps({"hashes": hashes, "codecs": sorted(codecs_met)}))
