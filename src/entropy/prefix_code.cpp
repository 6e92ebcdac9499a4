#include "entropy/prefix_code.h"

#include <array>
#include <limits>
#include <utility>
#include <vector>

namespace tensorpress {

// Package-merge (Larmore and Hirschberg). Each level is a sorted list of all leaves and of the
// pairs from the level below. The cheapest 2n - 2 items on top are the solution, and a leaf's
// length is the number of levels at which it is part of them.
void findCodeLengths(std::span<const uint32_t> counts, size_t limit, std::span<uint8_t> lengths) {
  constexpr int kSymbolBits = 16;
  constexpr uint64_t kNone = std::numeric_limits<uint64_t>::max();
  std::vector<uint64_t> leaves;
  leaves.reserve(counts.size());
  for (size_t symbol = 0; symbol < counts.size(); ++symbol) {
    if (counts[symbol] > 0) leaves.push_back(uint64_t{counts[symbol]} << kSymbolBits | symbol);
  }
  std::ranges::make_heap(leaves);
  std::ranges::sort_heap(leaves);
  std::ranges::fill(lengths, 0);
  const size_t n = leaves.size();
  if (n == 1) lengths[static_cast<uint16_t>(leaves[0])] = 1;
  if (n < 2) return;

  const Buffer<uint8_t> isLeaf(limit * 2 * n);
  Buffer<uint64_t> below(2 * n);
  Buffer<uint64_t> current(2 * n);
  size_t pairs = 0;
  for (size_t level = 0; level < limit; ++level) {
    for (size_t leaf = 0, pair = 0; leaf + pair < n + pairs;) {
      const uint64_t leafWeight = leaf < n ? leaves[leaf] >> kSymbolBits : kNone;
      const uint64_t pairWeight = pair < pairs ? below[2 * pair] + below[2 * pair + 1] : kNone;
      const uint8_t takeLeaf = leafWeight <= pairWeight ? 1 : 0;
      current[leaf + pair] = std::min(leafWeight, pairWeight);
      isLeaf[level * 2 * n + leaf + pair] = takeLeaf;
      leaf += takeLeaf;
      pair += 1 - takeLeaf;
    }
    pairs = (n + pairs) / 2;
    std::swap(below, current);
  }

  size_t chosen = 2 * n - 2;
  for (size_t level = limit; level-- > 0;) {
    const auto chosenLeaves =
        static_cast<size_t>(std::ranges::count(Bytes(isLeaf).subspan(level * 2 * n, chosen), 1));
    for (size_t leaf = 0; leaf < chosenLeaves; ++leaf)
      ++lengths[static_cast<uint16_t>(leaves[leaf])];
    chosen = 2 * (chosen - chosenLeaves);
  }
}

void assignCodes(Bytes lengths, std::span<uint64_t> codes) {
  std::array<uint64_t, kLongestCode + 1> next{};
  for (const uint8_t length : lengths) ++next[length];
  uint64_t code = 0;
  for (size_t length = 1; length < next.size(); ++length) {
    const uint64_t count = std::exchange(next[length], code);
    code = (code + count) << 1;
  }
  for (size_t symbol = 0; symbol < lengths.size(); ++symbol)
    codes[symbol] = next[lengths[symbol]]++;
}

}  // namespace tensorpress
