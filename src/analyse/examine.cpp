#include <cmath>
#include <limits>

#include "analyse/survey.h"
#include "quantize/lanes.h"

namespace tensorpress {
namespace {

// Between these, every step is a normal float.
constexpr float kSmallestRange = 0x1p-80F;
constexpr float kLargestRange = 0x1p90F;

// The largest magnitude under `limit`. Bits are compared, so NaN counts as larger than infinity.
float largestBelow(std::span<const float> values, float limit) {
  const Vec limits = wasm_f32x4_splat(limit);
  Vec largest = wasm_i32x4_splat(0);
  forEachFour(values, [&](Vec four, size_t) {
    const Vec sizes = wasm_f32x4_abs(four);
    largest = wasm_i32x4_max(largest, wasm_v128_andnot(sizes, wasm_f32x4_ge(sizes, limits)));
  });
  return std::bit_cast<float>(std::ranges::max(lanesOf<int32_t>(largest)));
}

// Markers such as -1e4 or the largest float stand far above all real values.
bool hasSentinels(std::span<const float> values, float largest) {
  constexpr float kSmallestSentinel = 256;
  constexpr float kGap = 1024;
  while (largest >= kSmallestSentinel) {
    const float next = largestBelow(values, largest / 16);
    if (next > 0 && next * kGap < largest) return true;
    largest = next;
  }
  return false;
}

}  // namespace

Finding examine(const Matrix& matrix, Element type) {
  const float largest = largestBelow(matrix.values(), std::numeric_limits<float>::quiet_NaN());
  if (!std::isfinite(largest)) return Finding::NotFinite;
  if (largest == 0) return Finding::Zeros;
  if (hasSentinels(matrix.values(), largest)) return Finding::Sentinels;
  if (largest < kSmallestRange || largest > kLargestRange) return Finding::OutOfRange;
  return looksComputed(matrix, type) ? Finding::Computed : Finding::Ordinary;
}

}  // namespace tensorpress
