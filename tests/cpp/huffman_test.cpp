#include "entropy/huffman.h"

#include <cmath>
#include <queue>

#include "entropy/prefix_code.h"
#include "support.h"

namespace tensorpress {
namespace {

// The textbook algorithm: the cost of the best code is the sum of all merges.
uint64_t textbookCost(const std::vector<uint32_t>& counts) {
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> queue(counts.begin(),
                                                                             counts.end());
  uint64_t cost = 0;
  while (queue.size() > 1) {
    uint64_t merged = queue.top();
    queue.pop();
    merged += queue.top();
    queue.pop();
    queue.push(merged);
    cost += merged;
  }
  return cost;
}

ByteVector bellSymbols(size_t count, float spread) {
  const auto values = normalFloats(count, spread);
  auto symbols = generate<uint8_t>(count, [&](size_t i) { return std::lround(values[i]); });
  symbols[0] = symbols[1] + 1;
  return symbols;
}

ByteVector encoded(Bytes data) {
  Writer out;
  huffmanEncode(data, HuffmanTable(countBytes(data)), out);
  return copyOf(out.bytes());
}

}  // namespace

TEST_CASE("code lengths are optimal when the limit does not bind, and complete when it does") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 300; ++trial) {
    const auto counts = generate<uint32_t>(
        2 + random() % 256, [&](size_t) { return 1 + (random() >> (2 + random() % 30)); });
    ByteVector lengths(counts.size());
    findCodeLengths(counts, kLongestCode, lengths);
    uint64_t cost = 0;
    for (size_t i = 0; i < counts.size(); ++i) cost += uint64_t{counts[i]} * lengths[i];
    REQUIRE(cost == textbookCost(counts));

    findCodeLengths(counts, 9, lengths);
    double space = 0;
    for (const uint8_t length : lengths) space += std::ldexp(1, -length);
    REQUIRE(space == 1);
    REQUIRE(std::ranges::max(lengths) <= 9);
  }
}

TEST_CASE("a limited code for Fibonacci counts is the best one, worked out by hand") {
  ByteVector lengths(6);
  findCodeLengths(std::vector<uint32_t>{1, 1, 2, 3, 5, 8}, 3, lengths);
  REQUIRE(lengths == ByteVector{3, 3, 3, 3, 2, 2});
}

TEST_CASE("Huffman streams round-trip at every length around the loops' bounds") {
  const float spread = GENERATE(0.2F, 2.F, 60.F);
  for (const size_t start : {2, 2990, 70000}) {
    for (size_t count = start; count < start + 70; ++count) {
      const ByteVector data = bellSymbols(count, spread);
      const ByteVector coded = encoded(data);
      ByteVector back(count);
      Reader in(coded);
      REQUIRE(huffmanDecode(in, back).ok());
      REQUIRE(in.finish().ok());
      REQUIRE(back == data);
    }
  }
}

TEST_CASE("Huffman coding stays within 0.09 bit of the entropy of a bell curve") {
  const float spread = GENERATE(2.F, 8.F, 30.F);
  const ByteVector data = bellSymbols(200000, spread);
  const double entropy = std::log2(std::sqrt(2 * M_PI * M_E * (spread * spread + 1. / 12)));
  REQUIRE(std::abs(entropyOf(countBytes(data)) - entropy) < 0.01);
  REQUIRE(8.0 * encoded(data).size() / data.size() < entropy + 0.09);
}

TEST_CASE("every truncation of a Huffman block is refused") {
  const ByteVector coded = encoded(bellSymbols(4000, 3));
  ByteVector back(4000);
  for (size_t size = 0; size < coded.size(); ++size) {
    const ByteVector cut = copyOf(Bytes(coded).first(size));
    Reader in(cut);
    REQUIRE_FALSE(huffmanDecode(in, back).ok());
  }
}

}  // namespace tensorpress
