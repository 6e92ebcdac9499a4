"""The blocks of docs/format.md, for second_decoder.py."""

import bisect
import io
import struct

import ml_dtypes
import numpy as np
import zstandard

TYPES = {2: np.int8, 6: np.float16, 7: ml_dtypes.bfloat16, 8: np.float32, 10: np.uint8}
NEXT_STATE = [[0, 5, 1, 4, 2, 7, 3, 6], [1, 4, 0, 5, 3, 6, 2, 7]]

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

    def block(self, n, before=None):
        number = self.byte()
        codecs_met.add(number)
        if number == 19:
            return nibbles(self, n, before)
        restored = CODECS[number](self, n if number < 16 else before)
        return np.ascontiguousarray(restored).reshape(-1).view(np.uint8)

    def block_if_any(self, n):
        return self.block(n) if n else np.uint8([])

    def factors(self, n):
        return (self.block(n).astype("<u4") + 380 << 21).view("<f4")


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


def signed(u):
    return np.where(u % 2, -(u + 1) // 2, u // 2)


def as_type(values, dtype):
    if np.dtype(dtype).itemsize == 1:
        return (values.round().clip(-128, 127) + (128 if dtype == np.uint8 else 0)).astype(dtype)
    most = np.float32(ml_dtypes.finfo(dtype).max)
    return values.clip(-most, most).astype(dtype)


def grid(reader, n):
    kind, predicted, shift, escape, step = struct.unpack("<4Bf", reader.read(8))
    dtype = TYPES[kind]
    m, c, e = n // np.dtype(dtype).itemsize, reader.varint(), reader.varint()
    rows, columns = reader.factors(m // c), reader.factors(c)
    u = reader.block(m).astype(int)
    low = reader.block(m) if shift else 0
    extras = Reader(reader.block(e) if e else b"")
    u[u == escape] += np.array([extras.varint() for _ in u[u == escape]], int)
    codes = (signed(u) << shift | low).reshape(-1, c)
    codes = codes.cumsum(0) if predicted else codes
    return as_type(codes.astype("<f4") * (np.float32(step) * rows[:, None] * columns), dtype)


def low_bits(reader, n):
    g, k = n // 128, reader.byte()
    planes, last = reader.array(16 * k * g).reshape(g, k, 16), reader.array(n - 128 * g)
    values = reader.block(128 * g).reshape(g, 8, 16)
    for p in range(k):
        values = values << 1 | planes[:, p, None] >> np.uint8(range(7, -1, -1))[:, None] & 1
    return np.append(values, last)


def classified(reader, classes, count, chains=0):
    m, first, size = len(classes), reader.byte(), reader.byte() + 1
    roots = reader.block(count * (2 if chains else 1) * size).reshape(-1, size).cumsum(1) % 256
    present, weights = (roots > 0).cumsum(1), (roots * roots).astype(int).cumsum(1)
    ends = present + weights * (4096 - present[:, -1:]) // weights[:, -1:]
    starts = [[0, *table] for table in ends.tolist()]
    last, stream = reader.read(m % 16), reader.read(reader.varint())
    coders, stream = (16 * stream[0], stream[1:]) if len(stream) % 2 else (16, stream)
    numbers = list(struct.unpack(f"<{coders}I", stream[: 4 * coders]))
    words = iter(np.frombuffer(stream[4 * coders :], "<u2").tolist())
    symbols, states = [], [0] * chains
    for i, its_class in enumerate(classes[: m - m % 16].tolist()):
        table = starts[2 * its_class + states[i] // 4 if chains else its_class]
        rounds, slot = divmod(numbers[i % coders], 4096)
        s = bisect.bisect(table, slot) - 1
        x = (table[s + 1] - table[s]) * rounds + slot - table[s]
        numbers[i % coders] = x if x >> 16 else x << 16 | next(words)
        symbols.append(first + s)
        if chains:
            states.append(NEXT_STATE[symbols[i] & 1][states[i]])
    return np.uint8([*symbols, *last])


def classes(reader, n):
    c, count, chained = reader.varint(), reader.byte(), reader.byte()
    sums = reader.block(-(-n // c)).astype(int)[:, None] + reader.block(c)
    return classified(reader, (sums.ravel()[:n] - 128).clip(0, count - 1), count, chained * c)


def oddness(symbols, chains):
    states = [np.zeros(chains, int)]
    for line in symbols.reshape(-1, chains)[:-1]:
        states.append(np.array(NEXT_STATE)[line & 1, states[-1]])
    return np.concatenate(states) // 4


def trellis(reader, n, before=None):
    kind, pattern, shift, k, step = struct.unpack("<4Bf", reader.read(8))
    dtype = TYPES[kind]
    m, c, e = n // np.dtype(dtype).itemsize, reader.varint(), reader.varint()
    r, units = m // c, reader.array(4 * k).view("<f4")
    steps = np.float32(step) * reader.factors(r)[:, None] * reader.factors(c)
    amounts, basis = (
        reader.block_if_any(k * size).view(np.int8).reshape(k, size) for size in (r, c)
    )
    prediction = np.zeros((r, c), "<f4")
    for unit, amount, line in zip(units, amounts, basis, strict=True):
        prediction += (unit * amount.astype("<f4"))[:, None] * line.astype("<f4")
    low, escapes = reader.block(m) if shift else 0, Reader(reader.block_if_any(e))
    order, chains = "F" if pattern == 3 else "C", {0: 0, 2: c, 3: r}[pattern]
    if before is None:
        symbols, offsets = reader.block(m), 0
    else:
        weights = before.view(dtype).astype("<f4").reshape(r, c) - (128 if kind == 10 else 0)
        g = (2 if chains else 8) * (
            (reader.array(4).view("<f4") * weights - prediction * steps) / steps
        )
        g = np.floor(np.where(abs(g) < 2**24, g, 0)).astype(int).ravel(order)
        symbols = classified(reader, g % 8, 8, chains if chains >= 16 else 0)
        offsets = (g >> 3) * (4 if chains else 1)
    h = symbols.astype(int) - 128
    h[symbols < 2] = signed(np.array([escapes.varint() for _ in h[symbols < 2]], int))
    codes = h << shift | low
    codes = 2 * codes + oddness(low if shift else symbols, chains) if chains else codes
    codes = np.where(symbols == 2, 0, codes + offsets).reshape((r, c), order=order)
    return as_type((codes.astype("<f4") + prediction) * steps, dtype)


def differences(reader, before):
    size, mantissa_bits = {6: (15, 10), 7: (15, 7), 8: (31, 23)}[reader.byte()]
    c, count, (least,) = reader.varint(), reader.byte(), struct.unpack("<H", reader.read(2))
    word_type = f"<u{(size + 1) // 8}"
    words = before.view(word_type).astype(int)
    rows = reader.block(-(-len(words) // c)).astype(int)
    scales = np.where(rows, least + rows, 0).repeat(c)[: len(words)]
    exponents = np.maximum(1, words % (1 << size) >> mantissa_bits)
    widths = np.maximum(scales // 2, exponents)
    symbols = classified(reader, np.minimum(count - 1, 2 * widths + 1 - scales), count)
    bits = Reader(reader.read(reader.varint())).bits()

    def take(how_many):
        return sum(next(bits) << i for i in range(how_many))

    def moved(word, exponent, w, symbol):
        if symbol < 2:
            return word if symbol else take(size + 1)
        cell = (word % (1 << size) - (exponent - 1 << mantissa_bits) >> w - exponent) + symbol - 128
        sign, d = (word >> size ^ (cell < 0)) << size, cell if cell >= 0 else -cell - 1
        if d == 0:
            return sign | take(size)
        x = max(1, w + d.bit_length() - 1 - mantissa_bits)
        return sign | (x - 1 << mantissa_bits) + (d >> x - w if x > w else d << w - x | take(w - x))

    columns = (values.tolist() for values in (words, exponents, widths, symbols))
    return np.array([*map(moved, *columns)], word_type)


def nibbles(reader, n, before):
    if before is not None:
        before = np.stack([before & 15, before >> 4], 1).reshape(-1) + 120
    codes = reader.block(2 * n, before) - 120 & 15
    return codes[::2] | codes[1::2] << 4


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
    classes,
    trellis,
    lambda _, before: before,
    differences,
    lambda reader, before: trellis(reader, len(before), before),
]
