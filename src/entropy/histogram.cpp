#include "entropy/histogram.h"

#include "base/logarithm.h"
#include "base/simd.h"

namespace tensorpress {

Histogram countBytes(Bytes bytes) {
  // Separate tables, so that a frequent symbol does not wait for its own last increment.
  constexpr size_t kTables = 8;
  std::array<Histogram, kTables> tables{};
  size_t at = 0;
  for (; at + kTables <= bytes.size(); at += kTables) {
    unroll<kTables>([&](auto i) TP_INLINE { ++tables[i][bytes[at + i]]; });
  }
  Histogram counts{};
  for (const uint8_t byte : bytes.subspan(at)) ++counts[byte];
  for (const Histogram& table : tables) {
    for (size_t symbol = 0; symbol < counts.size(); ++symbol) counts[symbol] += table[symbol];
  }
  return counts;
}

Histogram sampleBytes(Bytes bytes) {
  constexpr size_t kRuns = 128;
  constexpr size_t kRunBytes = 32;
  if (bytes.size() <= 2 * kRuns * kRunBytes) return countBytes(bytes);
  // An odd stride does not keep hitting the same columns of a matrix.
  const size_t stride = (bytes.size() / kRuns - 1) | 1;
  Histogram counts{};
  for (size_t run = 0; run < kRuns; ++run) {
    for (const uint8_t byte : bytes.subspan(run * stride, kRunBytes)) ++counts[byte];
  }
  return counts;
}

double entropyOf(std::span<const uint32_t> counts) {
  double total = 0;
  double weighted = 0;
  for (const uint32_t count : counts) {
    total += count;
    if (count > 1) weighted += count * portableLog2(count);
  }
  return total == 0 ? 0 : portableLog2(total) - weighted / total;
}

}  // namespace tensorpress
