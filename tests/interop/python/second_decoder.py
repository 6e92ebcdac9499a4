"""A decoder that follows docs/format.md and shares no code with ours. It trusts its input.

Prints the SHA-256 of what each file restores, and the codecs and kinds of record that it met. An
update follows its base.
"""

import hashlib
import json
import struct
import sys
from pathlib import Path

import numpy as np
from second_codecs import Reader, codecs_met

kinds_met = set()


def frame(reader, before):
    list_size = reader.varint()
    if list_size == 0:
        return reader.block(len(before), before).tobytes()
    listed, segments, sizes, starts = Reader(reader.block(list_size)), [], {}, {}
    while listed.tell() < list_size:
        group, length = listed.varint(), listed.varint()
        starts.setdefault(group, sum(sizes.values()))
        segments.append((group, length))
        sizes[group] = sizes.get(group, 0) + length
    groups = [Reader(reader.block(n, before[starts[group] :][:n])) for group, n in sizes.items()]
    return b"".join(groups[group].read(length) for group, length in segments)


def copy(reader, size, restored):
    source, rows, columns, first, width = struct.unpack("<QIIIB", reader.read())
    if width == 0:
        return restored[source : source + size]
    matrix = np.frombuffer(restored, f"V{width}", rows * columns, source).reshape(rows, columns)
    return matrix.T.tobytes()[first * width :][:size]


def ranges(reader, size, base):
    before = np.zeros(size, np.uint8)
    for _ in range(*struct.unpack("<I", reader.read(4))):
        at, length, source = struct.unpack("<IIQ", reader.read(16))
        before[at : at + length] = np.frombuffer(base, np.uint8, length, source)
    return before


def restore(path, base):
    file, restored, kind = Reader(Path(path).read_bytes()), b"", 3
    while kind != 4:
        file.read(24 if kind == 3 else 0)
        kind, stored, size, _ = struct.unpack("<BIIQ", file.read(17))
        kinds_met.add(kind)
        payload = Reader(file.read(0 if kind == 4 else stored))
        if kind in (1, 5):
            restored += frame(payload, np.zeros(size, np.uint8))
        elif kind == 6:
            restored += copy(payload, size, restored)
        elif kind in (8, 9):
            restored += frame(payload, ranges(payload, size, base))
    return restored


hashes, latest = [], b""
for path in sys.argv[1:]:
    latest = restore(path, latest)
    hashes.append(hashlib.sha256(latest).hexdigest())
print(json.dumps({"hashes": hashes, "codecs": sorted(codecs_met), "kinds": sorted(kinds_met)}))
