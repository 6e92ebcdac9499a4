#include <cmath>

#include "quantize/lanes.h"
#include "quantize/rounding.h"

namespace tensorpress {
namespace {

// Codes, and differences between them, must fit a varint.
constexpr float kLargestCode = 0x1p25F;

// A kernel's taps see nearly the same input, so what reaches the output is mostly the sum of their
// errors. This turns the closest roundings the other way until that sum is within half a step.
void balanceErrors(std::span<const float> exact, int32_t* codes) {
  float sum = 0;
  for (size_t i = 0; i < exact.size(); ++i) sum += exact[i] - static_cast<float>(codes[i]);
  const float sign = sum < 0 ? -1 : 1;
  for (float left = std::abs(sum); left > 0.6F; left -= 1) {
    size_t closest = 0;
    float largest = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      const float error = sign * (exact[i] - static_cast<float>(codes[i]));
      closest = error > largest ? i : closest;
      largest = std::max(largest, error);
    }
    if (largest == 0) return;
    codes[closest] += static_cast<int32_t>(sign);
  }
}

}  // namespace

void roundToNearest(const Matrix& exact, size_t taps, float toZero, Codes& codes) {
  forEachFour(exact.values(), [&](Vec steps, size_t at) {
    const Vec size = wasm_f32x4_pmin(wasm_f32x4_splat(kLargestCode), wasm_f32x4_abs(steps));
    const Vec whole =
        wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_add(size, wasm_f32x4_splat(0.5F - toZero)));
    const Vec negative = wasm_i32x4_shr(steps, 31);
    storeLanes(&codes.values[at], std::min<size_t>(4, exact.size() - at),
               wasm_i32x4_sub(wasm_v128_xor(whole, negative), negative));
  });
  for (size_t at = 0; taps > 1 && at < exact.size(); at += taps)
    balanceErrors(exact.values().subspan(at, taps), &codes.values[at]);
}

}  // namespace tensorpress
