#include "base/simd.h"
#include "entropy/huffman.h"

namespace tensorpress {
namespace {

// Static, so that a look-up needs no base register.
std::array<uint32_t, 256> codes;
std::array<uint8_t, 256> lengths;

size_t encodeStream(Bytes data, uint8_t* const start) {
  uint8_t* to = start;
  uint64_t bits = 0;
  uint64_t held = 0;
  const auto put = [&](uint8_t symbol) TP_INLINE {
    bits |= uint64_t{codes[symbol]} << held;
    held += lengths[symbol];
  };
  const auto flush = [&]() TP_INLINE {
    store(to, bits);
    to += held >> 3;
    bits >>= held & 56;
    held &= 7;
  };
  const uint8_t* from = data.data();
  for (size_t words = data.size() / kCodesPerWord; words > 0; --words, from += kCodesPerWord) {
    unroll<kCodesPerWord>([&](auto i) TP_INLINE { put(from[i]); });
    flush();
  }
  for (const uint8_t symbol : data.last(data.size() % kCodesPerWord)) put(symbol);
  flush();
  return static_cast<size_t>(to - start) + (held > 0 ? 1 : 0);
}

}  // namespace

void huffmanEncode(Bytes data, const HuffmanTable& table, Writer& out) {
  codes = table.codes();
  lengths = table.lengths();
  table.write(out);
  const Buffer<> coded(streamStart(1, data.size()) * kHuffmanBits / 8 + 2 * sizeof(uint64_t));
  for (size_t stream = 0; stream < kHuffmanStreams; ++stream) {
    const size_t start = streamStart(stream, data.size());
    const size_t count = streamStart(stream + 1, data.size()) - start;
    const size_t size = encodeStream(data.subspan(start, count), coded.data());
    out.varint(size);
    out.append(coded.first(size));
  }
}

}  // namespace tensorpress
