#include <cmath>

#include "base/simd.h"
#include "quantize/quantize.h"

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

void roundToNearest(const Matrix& matrix, Usage usage, float relativeStep, Codes& codes) {
  const float toZero = codes.predicted ? 0 : pullToZero(relativeStep);
  const size_t padded = roundUp(matrix.columns(), 4);
  std::vector<float> inverses(padded, 1);
  std::vector<float> exact(padded);
  std::vector<int32_t> rounded(padded);
  for (size_t c = 0; c < matrix.columns(); ++c) inverses[c] = 1 / factorOf(codes.columns[c]);
  const size_t taps =
      usage.taps > 1 && matrix.columns() % usage.taps == 0 ? usage.taps : 0;
  for (size_t r = 0; r < matrix.rows(); ++r) {
    std::ranges::copy(matrix.row(r), exact.begin());
    const Vec rowStep = wasm_f32x4_splat(codes.step * factorOf(codes.rows[r]));
    for (size_t c = 0; c < padded; c += 4) {
      const Vec steps =
          wasm_f32x4_mul(wasm_f32x4_div(loadVec(&exact[c]), rowStep), loadVec(&inverses[c]));
      const Vec size = wasm_f32x4_pmin(wasm_f32x4_splat(kLargestCode), wasm_f32x4_abs(steps));
      const Vec whole =
          wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_add(size, wasm_f32x4_splat(0.5F - toZero)));
      const Vec negative = wasm_i32x4_shr(steps, 31);
      storeVec(&exact[c], steps);
      storeVec(&rounded[c], wasm_i32x4_sub(wasm_v128_xor(whole, negative), negative));
    }
    for (size_t c = 0; taps > 0 && c < matrix.columns(); c += taps)
      balanceErrors({&exact[c], taps}, &rounded[c]);
    std::copy_n(rounded.begin(), matrix.columns(), &codes.values[r * matrix.columns()]);
  }
}

}  // namespace tensorpress
