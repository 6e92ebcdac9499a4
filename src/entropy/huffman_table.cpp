#include "entropy/huffman.h"
#include "entropy/prefix_code.h"

namespace tensorpress {
namespace {

// Neighbouring symbols have similar lengths, so the table holds differences, in unary. An absent
// symbol counts as one bit longer than the longest code, which puts it next to the rare ones.
constexpr int kAbsent = kHuffmanBits + 1;

}  // namespace

HuffmanTable::HuffmanTable(const Histogram& counts) {
  findCodeLengths(counts, kHuffmanBits, lengths_);
}

void HuffmanTable::write(Writer& out) const {
  size_t first = 0;
  size_t last = lengths_.size() - 1;
  while (lengths_[first] == 0) ++first;
  while (lengths_[last] == 0) --last;
  out.byte(first);
  out.byte(last);
  uint32_t bits = 0;
  int held = 0;
  int previous = kAbsent;
  for (size_t symbol = first; symbol <= last; ++symbol) {
    const int length = lengths_[symbol] == 0 ? kAbsent : lengths_[symbol];
    const int change = length - std::exchange(previous, length);
    held += change < 0 ? -2 * change - 1 : 2 * change;
    bits |= 1U << held++;
    for (; held >= 8; held -= 8, bits >>= 8) out.byte(bits);
  }
  if (held > 0) out.byte(bits);
}

Status HuffmanTable::read(Reader& in) {
  constexpr Status kBroken = corrupt("a Huffman table is not a complete prefix code");
  const size_t first = in.read();
  const size_t last = in.read();
  uint32_t bits = 1;  // The highest set bit marks the end of the current byte.
  int length = kAbsent;
  int zeros = 0;
  size_t space = 0;
  for (size_t symbol = first; symbol <= last; bits >>= 1) {
    if (bits == 1) bits = in.read() | 0x100U;
    if ((bits & 1) == 0) {
      if (++zeros > 2 * kAbsent) return kBroken;
      continue;
    }
    length += zeros % 2 == 0 ? zeros / 2 : -(zeros + 1) / 2;
    if (length < 1 || length > kAbsent) return kBroken;
    lengths_[symbol++] = length == kAbsent ? 0 : length;
    space += (size_t{1} << kHuffmanBits) >> length;
    zeros = 0;
  }
  return space == size_t{1} << kHuffmanBits && std::has_single_bit(bits) ? in.status() : kBroken;
}

size_t HuffmanTable::codedSize(const Histogram& counts) const {
  Writer table;
  write(table);
  size_t bits = 0;
  for (size_t symbol = 0; symbol < counts.size(); ++symbol) {
    bits += size_t{counts[symbol]} * lengths_[symbol];
  }
  return table.size() + bits / 8 + 3 * kHuffmanStreams;
}

std::array<uint32_t, 256> HuffmanTable::codes() const {
  std::array<uint64_t, 256> canonical{};
  assignCodes(lengths_, canonical);
  std::array<uint32_t, 256> reversed{};
  for (size_t symbol = 0; symbol < reversed.size(); ++symbol) {
    for (size_t bit = 0; bit < lengths_[symbol]; ++bit) {
      reversed[symbol] = reversed[symbol] << 1 | (canonical[symbol] >> bit & 1);
    }
  }
  return reversed;
}

}  // namespace tensorpress
