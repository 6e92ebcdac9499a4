// The native Huffman format: a table, then bit streams that decode side by side.
// docs/format.md has the layout, and docs/benchmarks.md the reasons for it.
#pragma once

#include "base/reader.h"
#include "base/writer.h"
#include "entropy/histogram.h"

namespace tensorpress {

constexpr size_t kHuffmanStreams = 3;
constexpr size_t kHuffmanBits = 11;
// As many codes as fit in 64 bits beside a partial byte and a marker bit.
constexpr size_t kCodesPerWord = 56 / kHuffmanBits;

class HuffmanTable {
 public:
  HuffmanTable() = default;
  // At least two symbols must occur.
  explicit HuffmanTable(const Histogram& counts);

  Status read(Reader& in);
  void write(Writer& out) const;

  // What huffmanEncode writes for data with these counts, to within a few bytes.
  [[nodiscard]] size_t codedSize(const Histogram& counts) const;

  // First bit lowest, as the streams hold them.
  [[nodiscard]] std::array<uint32_t, 256> codes() const;
  [[nodiscard]] const std::array<uint8_t, 256>& lengths() const { return lengths_; }

 private:
  std::array<uint8_t, 256> lengths_{};
};

// Where a stream's symbols start among `count`; with kHuffmanStreams, their end.
constexpr size_t streamStart(size_t stream, size_t count) {
  return std::min(count, stream * divideUp(count, kHuffmanStreams));
}

void huffmanEncode(Bytes data, const HuffmanTable& table, Writer& out);
Status huffmanDecode(Reader& in, MutableBytes out);

}  // namespace tensorpress
