#pragma once

#include "base/simd.h"

namespace tensorpress {

// Calls `visit(four, position)` for all of `values`. Zeros fill the last vector up.
template <class Visit>
TP_INLINE inline void forEachFour(std::span<const float> values, Visit visit) {
  size_t at = 0;
  for (; at + 4 <= values.size(); at += 4) visit(loadVec(&values[at]), at);
  if (at == values.size()) return;
  std::array<float, 4> last{};
  std::ranges::copy(values.subspan(at), last.begin());
  visit(loadVec(last.data()), at);
}

// Only the first `count` of four lanes.
TP_INLINE inline void storeLanes(void* to, size_t count, Vec lanes) {
  if (count == 4) return storeVec(to, lanes);
  const auto copy = lanesOf<uint32_t>(lanes);
  std::memcpy(to, copy.data(), 4 * count);
}

inline double sumOfLanes(Vec floats) {
  const auto lanes = lanesOf<float>(floats);
  return (double{lanes[0]} + lanes[1]) + (double{lanes[2]} + lanes[3]);
}

inline float dot(std::span<const float> a, const float* b) {
  std::array<Vec, 4> sums{};
  size_t at = 0;
  for (; at + 16 <= a.size(); at += 16) {
    unroll<4>([&](auto i) TP_INLINE {
      sums[i] =
          wasm_f32x4_add(sums[i], wasm_f32x4_mul(loadVec(&a[at + 4 * i]), loadVec(b + at + 4 * i)));
    });
  }
  double sum = sumOfLanes(
      wasm_f32x4_add(wasm_f32x4_add(sums[0], sums[1]), wasm_f32x4_add(sums[2], sums[3])));
  for (; at < a.size(); ++at) sum += a[at] * b[at];
  return static_cast<float>(sum);
}

// sums += factor × values
inline void addScaled(float factor, std::span<const float> values, float* __restrict sums) {
#pragma clang loop interleave_count(4)
  for (size_t i = 0; i < values.size(); ++i) sums[i] += factor * values[i];
}

}  // namespace tensorpress
